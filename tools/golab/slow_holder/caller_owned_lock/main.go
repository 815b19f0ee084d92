// A job waits for a lock that its caller passed in. Decoy: another job on the pool, waiting for a slot.
package main

import (
	"sync"

	"golab/lab"
)

type Pool struct {
	slots chan struct{}
	done  int
}

func (p *Pool) Do(job func()) {
	p.slots <- struct{}{}
	job()
	<-p.slots
	p.done++
}

func (p *Pool) Submit(gate *sync.Mutex) {
	go func() {
		p.Do(func() {
			gate.Lock()
			gate.Unlock()
		})
	}()
}

func release(gate *sync.Mutex, ready chan struct{}) {
	gate.Lock()
	defer gate.Unlock()
	lab.Root()
	<-ready
}

func main() {
	pool, gate := &Pool{slots: make(chan struct{}, 1)}, new(sync.Mutex)
	go release(gate, make(chan struct{}))
	lab.Settle()
	pool.Submit(gate)
	lab.Settle()
	pool.Submit(new(sync.Mutex))
	lab.Settle()
	lab.Run("lock-contention")
}
