// Two sets are merged into each other at once. Each goroutine waits at the same line for the other.
package main

import (
	"sync"

	"golab/lab"
)

type Set struct {
	name  string
	mu    sync.RWMutex
	items map[string]bool
}

func (s *Set) Merge(other *Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lab.Holder()
	lab.Settle()
	other.mu.RLock()
	defer other.mu.RUnlock()
	for item := range other.items {
		s.items[item] = true
	}
}

func main() {
	wanted := &Set{name: "wanted", items: map[string]bool{}}
	actual := &Set{name: "actual", items: map[string]bool{}}
	go wanted.Merge(actual)
	go actual.Merge(wanted)
	lab.Settle()
	lab.Run("deadlock")
}
