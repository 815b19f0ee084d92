// A join locks the sandbox and then the network, while a network removal takes them the other way.
// Decoys: the controller's idle event loop, and a join elsewhere that waits for a lease with no lock.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type network struct {
	name      string
	sandboxes []*sandbox
	leases    chan string
	sync.Mutex
}

type sandbox struct {
	id     string
	routes map[string]string
	mu     sync.Mutex
}

func (n *network) Name() string {
	n.Lock()
	defer n.Unlock()
	return n.name
}

func (n *network) Delete() {
	n.Lock()
	lab.Holder()
	programKernel()
	for _, sb := range n.sandboxes {
		sb.dropRoute(n.name)
	}
	n.sandboxes = nil
	n.Unlock()
}

func (sb *sandbox) dropRoute(name string) {
	sb.mu.Lock()
	delete(sb.routes, name)
	sb.mu.Unlock()
}

func (sb *sandbox) Join(n *network) {
	address := <-n.leases
	sb.mu.Lock()
	defer sb.mu.Unlock()
	lab.Holder()
	programKernel()
	sb.routes[n.Name()] = address
}

func (sb *sandbox) Statistics() int {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return len(sb.routes)
}

func programKernel() { time.Sleep(200 * time.Millisecond) }

type controller struct {
	networks []*network
	events   chan func()
	stop     chan struct{}
}

func (c *controller) ListNetworks() (names []string) {
	for _, n := range c.networks {
		names = append(names, n.Name())
	}
	return names
}

func (c *controller) watchLoop() {
	for {
		select {
		case handle := <-c.events:
			handle()
		case <-c.stop:
			return
		}
	}
}

func main() {
	web := &sandbox{id: "web", routes: map[string]string{}}
	job := &sandbox{id: "job", routes: map[string]string{}}
	overlay := &network{name: "overlay", sandboxes: []*sandbox{web}, leases: make(chan string, 1)}
	macvlan := &network{name: "macvlan", leases: make(chan string)}
	overlay.leases <- "192.0.2.7"
	c := &controller{networks: []*network{macvlan, overlay}, events: make(chan func()), stop: make(chan struct{})}
	go c.watchLoop()
	go job.Join(macvlan)
	go web.Join(overlay)
	go overlay.Delete()
	lab.Settle()
	for i := 0; i < 3; i++ {
		go c.ListNetworks()
	}
	go web.Statistics()
	go web.Statistics()
	lab.Run("deadlock")
}
