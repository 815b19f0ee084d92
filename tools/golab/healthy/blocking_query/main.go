// Healthy: queries wait for minutes for a catalog to change, having released its read lock first.
// Decoys: a replicator that backs off on 429 without the lock, and uploads that queue on a channel semaphore.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type Catalog struct {
	mu      sync.RWMutex
	index   uint64
	changed chan struct{}
}

func (c *Catalog) Query(after uint64, timeout time.Duration) uint64 {
	c.mu.RLock()
	index, changed := c.index, c.changed
	c.mu.RUnlock()
	if index > after {
		return index
	}
	select {
	case <-changed:
		return c.Query(after, timeout)
	case <-time.After(timeout):
		return index
	}
}

func (c *Catalog) bump() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.index++
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Catalog) replicateWithBackoff(url string) {
	for delay := time.Second; ; {
		if resp, err := http.Get(url); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				c.bump()
			}
		}
		time.Sleep(delay)
		if delay < time.Minute {
			delay *= 2
		}
	}
}

type semaphore chan struct{}

func (s semaphore) Acquire() { s <- struct{}{} }
func (s semaphore) Release() { <-s }

func uploadBackups(slots semaphore) {
	for {
		slots.Acquire()
		time.Sleep(4 * time.Second)
		slots.Release()
	}
}

func main() {
	c := &Catalog{changed: make(chan struct{})}
	c.bump()
	go c.replicateWithBackoff("http://" + lab.Serve(429))
	for i := 0; i < 20; i++ {
		go c.Query(1, 10*time.Minute)
	}
	slots := make(semaphore, 1)
	for i := 0; i < 3; i++ {
		go uploadBackups(slots)
	}
	lab.Run("")
}
