// Adding a tunnel evicts the oldest under the table's lock, and its close hook takes that lock again.
// Decoys: the keepalive loops of the open tunnels.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type tunnel struct {
	agent   string
	closing chan struct{}
	onClose func()
	pings   int
}

func (t *tunnel) keepalive() {
	ticker := time.NewTicker(30 * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			t.pings++
		case <-t.closing:
			return
		}
	}
}

func (t *tunnel) Close() error {
	close(t.closing)
	t.onClose()
	return nil
}

type backendManager struct {
	mu      sync.Mutex
	limit   int
	order   []*tunnel
	byAgent map[string]*tunnel
}

func (m *backendManager) Register(agent string) {
	t := &tunnel{agent: agent, closing: make(chan struct{})}
	t.onClose = func() { m.forget(agent) }
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.order) == m.limit {
		lab.Holder()
		m.evictLocked()
	}
	m.order = append(m.order, t)
	m.byAgent[agent] = t
	go t.keepalive()
}

func (m *backendManager) evictLocked() {
	oldest := m.order[0]
	m.order = m.order[1:]
	oldest.Close()
}

func (m *backendManager) forget(agent string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byAgent, agent)
}

func (m *backendManager) Backend(agent string) *tunnel {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byAgent[agent]
}

func main() {
	m := &backendManager{limit: 4, byAgent: map[string]*tunnel{}}
	for _, agent := range []string{"a", "b", "c", "d"} {
		m.Register(agent)
	}
	disconnected := m.Backend("c")
	go m.Register("e")
	lab.Settle()
	go m.Register("f")
	go disconnected.Close()
	for i := 0; i < 4; i++ {
		go m.Backend("b")
	}
	lab.Run("deadlock")
}
