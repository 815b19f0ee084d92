// Healthy: a controller's workers wait on a condition variable for minutes because there is no work.
// Decoys: Run keeps a lock that nobody else wants, and waits for its workers in a WaitGroup.
package main

import (
	"sync"

	"golab/lab"
)

type Queue struct {
	cond     *sync.Cond
	items    []string
	shutdown bool
}

func (q *Queue) Add(key string) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	q.items = append(q.items, key)
	q.cond.Signal()
}

func (q *Queue) Get() (string, bool) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for len(q.items) == 0 && !q.shutdown {
		q.cond.Wait()
	}
	if len(q.items) == 0 {
		return "", false
	}
	key := q.items[0]
	q.items = q.items[1:]
	return key, true
}

type Controller struct {
	runMu  sync.Mutex
	queue  *Queue
	synced sync.Map
}

func (c *Controller) processNext() bool {
	key, ok := c.queue.Get()
	if ok {
		c.synced.Store(key, true)
	}
	return ok
}

func (c *Controller) Run(workers int) {
	c.runMu.Lock()
	defer c.runMu.Unlock()
	var wg sync.WaitGroup
	for i := 0; i < workers; i++ {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for c.processNext() {
			}
		}()
	}
	wg.Wait()
}

var controllers []*Controller

func main() {
	for _, workers := range []int{10, 5, 2} {
		c := &Controller{queue: &Queue{cond: sync.NewCond(&sync.Mutex{})}}
		controllers = append(controllers, c)
		go c.Run(workers)
		c.queue.Add("default/frontend")
	}
	lab.Run("")
}
