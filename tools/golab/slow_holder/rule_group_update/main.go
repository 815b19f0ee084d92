// An update holds the manager's lock while it waits for an old group, whose query never returns.
// Decoys: the group that is in that query, and the other groups between their evaluations.
package main

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"golab/lab"
)

type Group struct {
	name       string
	query      func() error
	done       chan struct{}
	terminated chan struct{}
}

func newGroup(name string, query func() error) *Group {
	return &Group{name: name, query: query, done: make(chan struct{}), terminated: make(chan struct{})}
}

func (g *Group) run() {
	defer close(g.terminated)
	tick := time.NewTicker(30 * time.Second)
	defer tick.Stop()
	for {
		g.query()
		select {
		case <-g.done:
			return
		case <-tick.C:
		}
	}
}

func (g *Group) stop() {
	close(g.done)
	<-g.terminated
}

type Manager struct {
	groups map[string]*Group
	mtx    sync.RWMutex
}

func (m *Manager) Update(fresh ...*Group) {
	m.mtx.Lock()
	defer m.mtx.Unlock()
	if len(m.groups) > 0 {
		lab.Root()
	}
	var wg sync.WaitGroup
	for _, g := range fresh {
		wg.Add(1)
		go func(old, g *Group) {
			if old != nil {
				old.stop()
			}
			wg.Done()
			g.run()
		}(m.groups[g.name], g)
		m.groups[g.name] = g
	}
	wg.Wait()
}

func (m *Manager) GroupNames() (names []string) {
	m.mtx.RLock()
	defer m.mtx.RUnlock()
	for name := range m.groups {
		names = append(names, name)
	}
	return names
}

type api struct {
	rules interface{ GroupNames() []string }
}

func (a *api) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	for _, name := range a.rules.GroupNames() {
		w.Write([]byte(name + "\n"))
	}
}

func main() {
	url := "http://" + lab.Serve(0)
	local := func() error { return nil }
	remote := func() error {
		resp, err := http.Get(url)
		if err == nil {
			resp.Body.Close()
		}
		return err
	}
	m := &Manager{groups: map[string]*Group{}}
	m.Update(newGroup("node", local), newGroup("disk", local), newGroup("federated", remote))
	lab.Settle()
	go func() { m.Update(newGroup("node", local), newGroup("federated", local)) }()
	lab.Settle()
	front := httptest.NewServer(&api{rules: m})
	for i := 0; i < 5; i++ {
		go (&http.Client{Timeout: 10 * time.Second}).Get(front.URL)
	}
	lab.Run("lock-contention")
}
