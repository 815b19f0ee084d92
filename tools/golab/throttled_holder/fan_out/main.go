// The holder waits for workers that it started, and they are the ones backing off.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type Inventory struct {
	mu      sync.Mutex
	regions []string
	version int
}

func (v *Inventory) Version() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.version
}

func (v *Inventory) Rescan() {
	v.mu.Lock()
	lab.Root()
	var scans sync.WaitGroup
	for range v.regions {
		scans.Add(1)
		go func() {
			defer scans.Done()
			backoff(time.Minute)
		}()
	}
	scans.Wait()
	v.version++
	v.mu.Unlock()
}

func backoff(pause time.Duration) {
	for {
		time.Sleep(pause)
	}
}

func main() {
	inventory := &Inventory{regions: []string{"east", "west"}}
	go inventory.Rescan()
	lab.Settle()
	go inventory.Version()
	go inventory.Version()
	lab.Run("throttled-lock")
}
