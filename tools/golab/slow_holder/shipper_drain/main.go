// A log line is queued under a container's lock into a full buffer whose sender is stalled; inspections queue.
// Decoys: the sender, which holds nothing, and the idle sender of another container.
package main

import (
	"net/http"
	"strings"
	"sync"

	"golab/lab"
)

type ring struct {
	changed *sync.Cond
	lines   []string
}

func (r *ring) Enqueue(line string) {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	for len(r.lines) >= 4 {
		r.changed.Wait()
	}
	r.lines = append(r.lines, line)
	r.changed.Broadcast()
}

func (r *ring) Dequeue() string {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	for len(r.lines) == 0 {
		r.changed.Wait()
	}
	line := r.lines[0]
	r.lines = r.lines[1:]
	r.changed.Broadcast()
	return line
}

func ship(r *ring, url string) {
	for {
		if resp, err := http.Post(url, "text/plain", strings.NewReader(r.Dequeue())); err == nil {
			resp.Body.Close()
		}
	}
}

type State struct {
	sync.Mutex
	Running bool
}

func (s *State) IsRunning() bool {
	s.Lock()
	defer s.Unlock()
	return s.Running
}

type Container struct {
	*State
	logs *ring
}

type Daemon struct{ collector string }

func (d *Daemon) create() *Container {
	c := &Container{&State{Running: true}, &ring{changed: sync.NewCond(new(sync.Mutex))}}
	go ship(c.logs, d.collector)
	return c
}

func (d *Daemon) handleExit(c *Container) {
	c.Lock()
	lab.Root()
	c.Running = false
	c.logs.Enqueue("exited")
	c.Unlock()
}

func (d *Daemon) Inspect(c *Container) map[string]bool {
	c.Lock()
	defer c.Unlock()
	return map[string]bool{"running": c.Running}
}

func (d *Daemon) Kill(c *Container) {
	if c.IsRunning() {
		c.logs.Enqueue("killed")
	}
}

func main() {
	d := &Daemon{collector: "http://" + lab.Serve(0)}
	quiet, chatty := d.create(), d.create()
	for i := 0; i < 5; i++ {
		chatty.logs.Enqueue("request served")
	}
	go d.handleExit(chatty)
	lab.Settle()
	for i := 0; i < 3; i++ {
		go d.Inspect(quiet)
		go d.Inspect(chatty)
	}
	go d.Kill(chatty)
	lab.Run("lock-contention")
}
