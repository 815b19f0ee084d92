// Decoys pass the lock line, unlock, and wait further down. The holder is in a child process.
package main

import (
	"os/exec"
	"sync"

	"golab/lab"
)

type builder struct {
	mu     sync.Mutex
	queued int
	done   chan struct{}
}

func (b *builder) Await() {
	b.mu.Lock()
	b.queued++
	b.mu.Unlock()
	<-b.done
	b.queued--
}

func (b *builder) Compile() {
	b.mu.Lock()
	lab.Root()
	exec.Command("sleep", "210").Run()
	b.queued = 0
	b.mu.Unlock()
}

func main() {
	builds := &builder{done: make(chan struct{})}
	go builds.Await()
	lab.Settle()
	go builds.Compile()
	lab.Settle()
	go builds.Await()
	go builds.Await()
	lab.Run("lock-contention")
}
