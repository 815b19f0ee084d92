// A manager's reload waits for a pool, whose Sync holds its lock until a hung scrape has ended.
// Decoys: the scrape itself, and the manager's Run, which waits for its own goroutines unlocked.
package main

import (
	"net/http"
	"sync"

	"golab/lab"
)

type scrapePool struct {
	loops   sync.WaitGroup
	mtx     sync.Mutex
	targets []string
}

func (p *scrapePool) scrape(target string) {
	defer p.loops.Done()
	if resp, err := http.Get("http://" + target + "/metrics"); err == nil {
		resp.Body.Close()
	}
}

func (p *scrapePool) Sync(targets []string) {
	p.mtx.Lock()
	defer p.mtx.Unlock()
	if len(p.targets) > 0 {
		lab.Root()
		p.loops.Wait()
	}
	p.targets = targets
	for _, target := range targets {
		p.loops.Add(1)
		go p.scrape(target)
	}
}

func (p *scrapePool) size() int {
	p.mtx.Lock()
	defer p.mtx.Unlock()
	return len(p.targets)
}

type Manager struct {
	mtxScrape sync.RWMutex
	pools     map[string]*scrapePool
	active    int
}

func (m *Manager) Run(job string, updates <-chan []string) {
	var wg sync.WaitGroup
	for targets := range updates {
		wg.Add(1)
		go func(p *scrapePool, targets []string) { defer wg.Done(); p.Sync(targets) }(m.Pool(job), targets)
	}
	wg.Wait()
}

func (m *Manager) Pool(job string) *scrapePool {
	m.mtxScrape.RLock()
	defer m.mtxScrape.RUnlock()
	return m.pools[job]
}

func (m *Manager) reload() {
	m.mtxScrape.Lock()
	defer m.mtxScrape.Unlock()
	lab.Holder()
	m.active = 0
	for _, p := range m.pools {
		m.active += p.size()
	}
}

func main() {
	manager := &Manager{pools: map[string]*scrapePool{"nodes": {}}}
	updates := make(chan []string, 2)
	updates <- []string{lab.Serve(0)}
	updates <- []string{lab.Serve(0)}
	close(updates)
	go manager.Run("nodes", updates)
	lab.Settle()
	go manager.reload()
	lab.Settle()
	for i := 0; i < 5; i++ {
		go manager.Pool("nodes")
	}
	lab.Run("lock-contention")
}
