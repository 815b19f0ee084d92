// An error path returns without unlocking. Decoys: the object's own loop, and a retry elsewhere.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

type Registry struct {
	mu    sync.Mutex
	names map[string]bool
	stop  chan struct{}
}

func (r *Registry) add(name string) error {
	r.mu.Lock()
	if name == "" {
		return errors.New("empty name")
	}
	r.names[name] = true
	r.mu.Unlock()
	return nil
}

func (r *Registry) Register(name string) {
	if err := r.add(name); err != nil {
		r.names = map[string]bool{}
	}
}

func (r *Registry) heartbeat() {
	for {
		select {
		case <-r.stop:
			return
		case <-time.After(time.Second):
		}
	}
}

func uploadWithRetry() {
	for {
		time.Sleep(30 * time.Second)
	}
}

func main() {
	registry := &Registry{names: map[string]bool{}, stop: make(chan struct{})}
	go registry.heartbeat()
	go uploadWithRetry()
	go registry.Register("")
	lab.Settle()
	go registry.Register("a")
	lab.Run("lock-contention")
}
