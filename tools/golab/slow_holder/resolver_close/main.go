// Close holds a resolver's lock while it waits for a watcher that left without saying so; pickers queue.
// Decoys: the watchers of two other resolvers, and a caller that waits for the first update without the lock.
package main

import (
	"errors"
	"sync"

	"golab/lab"
)

type resolver struct {
	updates chan []string
	stop    chan struct{}
	done    chan struct{}
	ready   chan struct{}

	mu     sync.Mutex
	addrs  []string
	closed bool
}

func build() *resolver {
	r := &resolver{
		updates: make(chan []string),
		stop:    make(chan struct{}),
		done:    make(chan struct{}),
		ready:   make(chan struct{}),
	}
	go r.watch()
	return r
}

func (r *resolver) watch() {
	for {
		select {
		case addrs, ok := <-r.updates:
			if !ok {
				return
			}
			r.mu.Lock()
			if r.addrs == nil {
				close(r.ready)
			}
			r.addrs = addrs
			r.mu.Unlock()
		case <-r.stop:
			close(r.done)
			return
		}
	}
}

func (r *resolver) WaitReady() { <-r.ready }

func (r *resolver) Pick() (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(r.addrs) == 0 {
		return "", errors.New("no address")
	}
	return r.addrs[0], nil
}

func (r *resolver) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	lab.Root()
	r.closed = true
	close(r.stop)
	<-r.done
}

type channel struct{ res *resolver }

func (c *channel) enterIdle() { c.res.Close() }

func (c *channel) invoke() error {
	c.res.WaitReady()
	_, err := c.res.Pick()
	return err
}

func main() {
	billing, search, mail := &channel{build()}, &channel{build()}, &channel{build()}
	billing.res.updates <- []string{"billing-0"}
	search.res.updates <- []string{"search-0"}
	close(billing.res.updates)
	go mail.invoke()
	lab.Settle()
	go billing.enterIdle()
	lab.Settle()
	for i := 0; i < 5; i++ {
		go billing.invoke()
		go search.invoke()
	}
	lab.Run("lock-contention")
}
