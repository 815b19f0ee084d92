// An error path formats the container under its own lock, and String takes that lock again.
// Decoys: a status dump blocks in the same String, and another container stops under its lock.
package main

import (
	"fmt"
	"sync"
	"time"

	"golab/lab"
)

type container struct {
	id     string
	exited chan struct{}
	state  struct {
		sync.RWMutex
		phase string
	}
}

func (c *container) String() string {
	c.state.RLock()
	defer c.state.RUnlock()
	return c.id + " (" + c.state.phase + ")"
}

func (c *container) transition(from, to string, act func()) error {
	c.state.Lock()
	defer c.state.Unlock()
	if c.state.phase != from {
		lab.Holder()
		return fmt.Errorf("container %v cannot become %s", c, to)
	}
	act()
	c.state.phase = to
	return nil
}

func (c *container) Stop(grace time.Duration) error {
	return c.transition("running", "stopped", func() {
		select {
		case <-c.exited:
		case <-time.After(grace):
		}
	})
}

func (c *container) Remove() error { return c.transition("stopped", "removed", func() {}) }

func describe(containers ...*container) (report string) {
	for _, c := range containers {
		report += fmt.Sprintf("%v\n", c)
	}
	return report
}

func newContainer(id, phase string) *container {
	c := &container{id: id, exited: make(chan struct{})}
	c.state.phase = phase
	return c
}

func main() {
	database, sidecar := newContainer("database", "running"), newContainer("sidecar", "created")
	go database.Stop(10 * time.Minute)
	go sidecar.Stop(30 * time.Second)
	lab.Settle()
	go describe(sidecar)
	go describe(sidecar)
	go sidecar.Remove()
	lab.Run("deadlock")
}
