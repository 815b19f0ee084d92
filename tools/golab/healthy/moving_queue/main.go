// Healthy: the same eight goroutines always queue, and each holds the lock for a short back-off.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type poller struct {
	mu    sync.Mutex
	polls int
}

func (p *poller) poll() {
	p.mu.Lock()
	retryDelay()
	p.polls++
	p.mu.Unlock()
}

func retryDelay() { time.Sleep(50 * time.Millisecond) }

func main() {
	shared := &poller{}
	for i := 0; i < 8; i++ {
		go func() {
			for {
				shared.poll()
			}
		}()
	}
	lab.Run("")
}
