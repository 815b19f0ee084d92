// An update is sent under the lock to a loop that needs the same lock before it receives again.
package main

import (
	"sync"

	"golab/lab"
)

type Tracker struct {
	mu      sync.Mutex
	state   map[string]int
	updates chan string
}

func (t *Tracker) Set(name string, last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last {
		lab.Root()
	}
	t.updates <- name
	t.state[name]++
}

func (t *Tracker) flush() {
	for name := range t.updates {
		lab.Settle()
		t.mu.Lock()
		delete(t.state, name)
		t.mu.Unlock()
	}
}

func main() {
	t := &Tracker{state: map[string]int{}, updates: make(chan string)}
	go t.flush()
	t.Set("a", false)
	go t.Set("b", true)
	lab.Settle()
	lab.Run("lock-contention")
}
