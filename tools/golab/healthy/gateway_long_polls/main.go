// Healthy: long polls share a read lock that no writer wants, and short requests pass beside them.
// Decoys: a renewer backs off under a mutex that only it uses, and Serve waits on a WaitGroup.
package main

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golab/lab"
)

type gateway struct {
	served   int64
	drainMu  sync.RWMutex
	draining bool
	renewMu  sync.Mutex
	issuer   string
	changed  chan struct{}
}

func (g *gateway) admit(handle func()) {
	g.drainMu.RLock()
	defer g.drainMu.RUnlock()
	if !g.draining {
		handle()
		atomic.AddInt64(&g.served, 1)
	}
}

func (g *gateway) Poll(timeout time.Duration) {
	g.admit(func() {
		select {
		case <-g.changed:
		case <-time.After(timeout):
		}
	})
}

func (g *gateway) probe() {
	for range time.Tick(200 * time.Millisecond) {
		g.admit(func() { time.Sleep(50 * time.Millisecond) })
	}
}

func (g *gateway) renewCertificate() {
	g.renewMu.Lock()
	defer g.renewMu.Unlock()
	for backoff := 5 * time.Minute; ; backoff *= 2 {
		if resp, err := http.Get(g.issuer + "/order"); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return
			}
		}
		time.Sleep(backoff)
	}
}

func (g *gateway) Serve(clients int) {
	var wg sync.WaitGroup
	for i := 0; i < clients; i++ {
		wg.Add(1)
		go func() {
			defer wg.Done()
			g.Poll(10 * time.Minute)
		}()
	}
	wg.Wait()
}

func main() {
	g := &gateway{issuer: "http://" + lab.Serve(429), changed: make(chan struct{})}
	go g.renewCertificate()
	go g.probe()
	for _, clients := range []int{4, 3, 5} {
		go g.Serve(clients)
	}
	lab.Run("")
}
