// The holder computes without end. Decoy: consumers that gave the lock up in Cond.Wait.
package main

import (
	"crypto/sha256"
	"sync"

	"golab/lab"
)

type miner struct {
	mu    sync.Mutex
	ready *sync.Cond
	block [32]byte
}

func (m *miner) Next() [32]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ready.Wait()
	return m.block
}

func (m *miner) Search() {
	m.mu.Lock()
	defer m.mu.Unlock()
	lab.Root()
	for m.block != [32]byte{1} {
		lab.Pace()
		m.block = sha256.Sum256(m.block[:])
	}
}

func main() {
	m := &miner{}
	m.ready = sync.NewCond(&m.mu)
	go m.Next()
	lab.Settle()
	go m.Search()
	lab.Settle()
	go m.Next()
	go m.Next()
	lab.Run("lock-contention")
}
