// A reload notifies the balancer under the settings lock while the balancer reads the settings.
// Decoy: the balancer's health check backs off without either lock.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type observer interface{ OnChange(limit int) }

type settings struct {
	observers []observer
	rw        sync.RWMutex
	limit     int
}

func (s *settings) Reload(parse func() int) {
	s.rw.Lock()
	defer s.rw.Unlock()
	lab.Holder()
	s.limit = parse()
	for _, o := range s.observers {
		o.OnChange(s.limit)
	}
}

func (s *settings) MaxBackends() int {
	s.rw.RLock()
	defer s.rw.RUnlock()
	return s.limit
}

type balancer struct {
	sync.Mutex
	capacity func() int
	backends []string
}

func (b *balancer) OnChange(limit int) {
	b.Lock()
	defer b.Unlock()
	if len(b.backends) > limit {
		b.backends = b.backends[:limit]
	}
}

func (b *balancer) AddBackend(resolve func() string) {
	b.Lock()
	defer b.Unlock()
	lab.Holder()
	if addr := resolve(); len(b.backends) < b.capacity() {
		b.backends = append(b.backends, addr)
	}
}

func (b *balancer) Pick() string {
	b.Lock()
	defer b.Unlock()
	return b.backends[0]
}

func (b *balancer) checkHealth(healthy func(string) bool) {
	addr := b.Pick()
	for backoff := time.Second; !healthy(addr); backoff *= 2 {
		time.Sleep(backoff)
	}
}

func main() {
	current := &settings{limit: 4}
	front := &balancer{capacity: current.MaxBackends, backends: []string{"web-0"}}
	current.observers = append(current.observers, front)
	go front.checkHealth(func(string) bool { return false })
	lab.Settle()
	go front.AddBackend(func() string { lab.Settle(); return "web-1" })
	go current.Reload(func() int { lab.Settle(); return 2 })
	lab.Settle()
	for i := 0; i < 5; i++ {
		go front.Pick()
	}
	go current.MaxBackends()
	lab.Run("deadlock")
}
