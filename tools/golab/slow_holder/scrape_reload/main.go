// A reload holds the manager's lock and waits for a pool's, whose sync waits for a loop that will not stop.
// Decoys: the loops of another pool, and the hung scrape itself, which holds no lock.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type loop struct {
	url          string
	quit, exited chan struct{}
}

func (l *loop) run() {
	defer close(l.exited)
	for {
		if resp, err := http.Get(l.url); err == nil {
			resp.Body.Close()
		}
		select {
		case <-l.quit:
			return
		case <-time.After(30 * time.Second):
		}
	}
}

type pool struct {
	mtx     sync.Mutex
	loops   map[string]*loop
	timeout time.Duration
}

func newPool(addrs ...string) *pool {
	p := &pool{loops: map[string]*loop{}}
	for _, a := range addrs {
		p.loops[a] = &loop{"http://" + a, make(chan struct{}), make(chan struct{})}
		go p.loops[a].run()
	}
	return p
}

func (p *pool) Sync(active map[string]bool) {
	p.mtx.Lock()
	lab.Root()
	var wg sync.WaitGroup
	for addr, l := range p.loops {
		if !active[addr] {
			wg.Add(1)
			go func(l *loop) {
				defer wg.Done()
				close(l.quit)
				<-l.exited
			}(l)
			delete(p.loops, addr)
		}
	}
	wg.Wait()
	p.mtx.Unlock()
}

func (p *pool) reload(timeout time.Duration) {
	p.mtx.Lock()
	defer p.mtx.Unlock()
	p.timeout = timeout
}

type Manager struct {
	mtxPools sync.Mutex
	pools    map[string]*pool
}

func (m *Manager) ApplyConfig(timeout time.Duration) {
	m.mtxPools.Lock()
	defer m.mtxPools.Unlock()
	lab.Holder()
	for _, p := range m.pools {
		p.reload(timeout)
	}
}

func (m *Manager) Jobs() (names []string) {
	m.mtxPools.Lock()
	defer m.mtxPools.Unlock()
	for name := range m.pools {
		names = append(names, name)
	}
	return names
}

func main() {
	up := lab.Serve(200)
	m := &Manager{pools: map[string]*pool{"nodes": newPool(up), "pods": newPool(up, lab.Serve(0))}}
	lab.Settle()
	go m.pools["pods"].Sync(map[string]bool{up: true})
	lab.Settle()
	go m.ApplyConfig(10 * time.Second)
	lab.Settle()
	for i := 0; i < 4; i++ {
		go m.Jobs()
	}
	lab.Run("lock-contention")
}
