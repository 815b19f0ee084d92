// A queue and a cache call each other under their own locks in opposite orders; event handlers queue on both.
// Decoys: the cache's idle cleanup loop, and a binder that waits for work.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type nodeCache struct {
	mu       sync.RWMutex
	free     map[string]int
	onChange func(node string)
}

func (c *nodeCache) AddNode(name string, slots int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lab.Holder()
	c.free[name] = slots
	lab.Settle()
	c.onChange(name)
}

func (c *nodeCache) Capacity() (total int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, n := range c.free {
		total += n
	}
	return total
}

func (c *nodeCache) cleanup(stop <-chan struct{}) {
	ticker := time.NewTicker(10 * time.Minute)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.Capacity()
		case <-stop:
			return
		}
	}
}

type priorityQueue struct {
	lock           sync.Mutex
	cache          *nodeCache
	active, parked []string
}

func (q *priorityQueue) Add(pod string) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.active = append(q.active, pod)
}

func (q *priorityQueue) Requeue(pod string) {
	q.lock.Lock()
	defer q.lock.Unlock()
	lab.Holder()
	lab.Settle()
	if q.worthRetrying() {
		q.active = append(q.active, pod)
		return
	}
	q.parked = append(q.parked, pod)
}

func (q *priorityQueue) worthRetrying() bool { return q.cache.Capacity() > len(q.active) }

func (q *priorityQueue) MoveAllToActive(string) {
	q.lock.Lock()
	q.active, q.parked = append(q.active, q.parked...), nil
	q.lock.Unlock()
}

func binder(q *priorityQueue, failed <-chan string) {
	for pod := range failed {
		q.Requeue(pod)
	}
}

func main() {
	cache := &nodeCache{free: map[string]int{}}
	queue := &priorityQueue{cache: cache}
	cache.onChange = queue.MoveAllToActive
	failed := make(chan string)
	go cache.cleanup(make(chan struct{}))
	go binder(queue, failed)
	go binder(queue, failed)
	failed <- "api-0"
	go cache.AddNode("node-7", 110)
	lab.Settle()
	lab.Settle()
	for i := 0; i < 3; i++ {
		go queue.Add("api-1")
	}
	go cache.Capacity()
	lab.Run("deadlock")
}
