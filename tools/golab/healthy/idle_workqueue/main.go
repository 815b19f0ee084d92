// Healthy: workers are parked in Cond.Wait below a deferred Unlock, and the lock is free.
// Decoys: one worker backs off on a bad key after unlocking, and a watch waits on the network.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type workQueue struct {
	cond     *sync.Cond
	keys     []string
	failures map[string]uint
}

func (q *workQueue) Add(key string) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	q.keys = append(q.keys, key)
	q.cond.Signal()
}

func (q *workQueue) Get() string {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for len(q.keys) == 0 {
		q.cond.Wait()
	}
	key := q.keys[0]
	q.keys = q.keys[1:]
	return key
}

func (q *workQueue) AddRateLimited(key string) {
	q.cond.L.Lock()
	q.failures[key]++
	backoff := 2 * time.Minute << q.failures[key]
	q.cond.L.Unlock()
	time.Sleep(backoff)
	q.Add(key)
}

type jobController struct {
	queue *workQueue
	sync  func(key string) bool
}

func (c *jobController) runWorker() {
	for {
		if key := c.queue.Get(); !c.sync(key) {
			c.queue.AddRateLimited(key)
		}
	}
}

func (c *jobController) watch(url string) {
	if resp, err := http.Get(url); err == nil {
		resp.Body.Close()
		c.queue.Add("relist")
	}
}

func main() {
	queue := &workQueue{cond: sync.NewCond(&sync.Mutex{}), failures: map[string]uint{}}
	controller := &jobController{queue, func(key string) bool { return key != "malformed" }}
	for i := 0; i < 8; i++ {
		go controller.runWorker()
	}
	go controller.watch("http://" + lab.Serve(0) + "/jobs?watch=1")
	for _, key := range []string{"backup", "malformed", "report"} {
		queue.Add(key)
	}
	lab.Run("")
}
