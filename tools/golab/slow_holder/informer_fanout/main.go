// A delta queue is processed under its lock, and a listener's buffer is full.
// Decoys: the slow listener itself, and a second informer's Pop that is idle in Cond.Wait.
package main

import (
	"sync"

	"golab/lab"
)

type deltaQueue struct {
	lock  sync.RWMutex
	cond  sync.Cond
	items []string
}

func (q *deltaQueue) Add(key string) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.items = append(q.items, key)
	q.cond.Broadcast()
}

func (q *deltaQueue) HasSynced() bool {
	q.lock.RLock()
	defer q.lock.RUnlock()
	return len(q.items) == 0
}

func (q *deltaQueue) Pop(process func(string)) {
	q.lock.Lock()
	defer q.lock.Unlock()
	for len(q.items) == 0 {
		q.cond.Wait()
	}
	key := q.items[0]
	q.items = q.items[1:]
	process(key)
}

type informer struct {
	queue   *deltaQueue
	updates chan string
	stop    chan struct{}
}

func startInformer(onUpdate func(string)) *informer {
	i := &informer{&deltaQueue{}, make(chan string, 1), make(chan struct{})}
	i.queue.cond.L = &i.queue.lock
	go func() {
		for key := range i.updates {
			onUpdate(key)
		}
	}()
	go i.processLoop()
	return i
}

func (i *informer) processLoop() {
	for {
		i.queue.Pop(i.distribute)
	}
}

func (i *informer) distribute(key string) {
	if key == "web-2" {
		lab.Root()
	}
	select {
	case i.updates <- key:
	case <-i.stop:
	}
}

func main() {
	elected := make(chan struct{})
	nodes := startInformer(func(string) {})
	pods := startInformer(func(string) { <-elected })
	nodes.queue.Add("node-0")
	for _, key := range []string{"web-0", "web-1", "web-2"} {
		pods.queue.Add(key)
	}
	lab.Settle()
	go pods.queue.Add("web-3")
	go pods.queue.HasSynced()
	go pods.queue.HasSynced()
	lab.Run("lock-contention")
}
