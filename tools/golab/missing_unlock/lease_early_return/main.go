// Renewing an unknown lease returns without unlocking, and that goroutine ends; grants and the expiry loop wait.
// Decoys: the lessor's idle checkpointer, and keepalive streams that wait for their clients.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

var errNotFound = errors.New("lease not found")

type lessor struct {
	mu          sync.Mutex
	deadlines   map[int64]time.Time
	checkpoints chan int64
	saved       int64
}

func (le *lessor) Grant(id int64) {
	le.mu.Lock()
	defer le.mu.Unlock()
	le.deadlines[id] = time.Now().Add(time.Minute)
}

func (le *lessor) Renew(id int64) error {
	le.mu.Lock()
	if _, ok := le.deadlines[id]; !ok {
		return errNotFound
	}
	le.deadlines[id] = time.Now().Add(time.Minute)
	le.mu.Unlock()
	le.checkpoints <- id
	return nil
}

func (le *lessor) revokeExpired() {
	le.mu.Lock()
	defer le.mu.Unlock()
	for id, deadline := range le.deadlines {
		if time.Now().After(deadline) {
			delete(le.deadlines, id)
		}
	}
}

func (le *lessor) runLoop() {
	for {
		time.Sleep(time.Second)
		le.revokeExpired()
	}
}

func (le *lessor) checkpointer() {
	for id := range le.checkpoints {
		le.saved = id
	}
}

func serveKeepAlive(le *lessor, requests <-chan int64) error {
	for id := range requests {
		if err := le.Renew(id); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	le := &lessor{deadlines: map[int64]time.Time{}, checkpoints: make(chan int64, 8)}
	go le.runLoop()
	go le.checkpointer()
	le.Grant(1)
	streams := make([]chan int64, 4)
	for i := range streams {
		streams[i] = make(chan int64)
		go serveKeepAlive(le, streams[i])
	}
	streams[0] <- 99
	lab.Settle()
	streams[1] <- 1
	for id := int64(2); id < 5; id++ {
		go le.Grant(id)
	}
	lab.Run("lock-contention")
}
