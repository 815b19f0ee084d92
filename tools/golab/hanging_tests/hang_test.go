// Each test here hangs or is slow. Run one with `go test -run NAME -timeout 3s`.
package hanging

import (
	"sync"
	"testing"
	"time"
)

type Registry struct {
	mu      sync.Mutex
	entries map[string]bool
	onAdd   func()
}

func (r *Registry) Add(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onAdd()
	r.entries[name] = true
}

func (r *Registry) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries)
}

func TestCallback(t *testing.T) {
	r := &Registry{entries: map[string]bool{}}
	r.onAdd = func() { r.Len() }
	r.Add("a")
}

func TestWorkers(t *testing.T) {
	t.Run("waits its turn", func(t *testing.T) { t.Parallel() })
	t.Run("unread results", func(t *testing.T) {
		var workers sync.WaitGroup
		results := make(chan int)
		workers.Add(1)
		go func() {
			defer workers.Done()
			results <- 1
		}()
		workers.Wait()
	})
}

func TestSlow(t *testing.T) {
	steps := make(chan int)
	go func() {
		for step := 0; ; step++ {
			steps <- step
		}
	}()
	for range steps {
		time.Sleep(time.Second)
	}
}
