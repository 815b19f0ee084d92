// A resync waits for a list slot under a cluster's lock, which stalls the state cache and then a project.
// Decoys: the long watches that have taken every slot, and an idle worker of the controller.
package main

import (
	"sync"

	"golab/lab"
)

type semaphore chan struct{}

func (s semaphore) acquire() { s <- struct{}{} }
func (s semaphore) release() { <-s }

type clusterCache struct {
	lock      sync.RWMutex
	slots     semaphore
	resources map[string]int
}

func (c *clusterCache) EnsureSynced() {
	c.lock.Lock()
	defer c.lock.Unlock()
	lab.Root()
	for _, kind := range []string{"Pod", "Service"} {
		c.list(kind, func(n int) { c.resources[kind] = n })
	}
}

func (c *clusterCache) list(kind string, each func(int)) {
	c.slots.acquire()
	defer c.slots.release()
	each(len(kind))
}

func (c *clusterCache) watch(events <-chan string) {
	c.slots.acquire()
	defer c.slots.release()
	for range events {
	}
}

func (c *clusterCache) Invalidate() {
	c.lock.Lock()
	c.resources = map[string]int{}
	c.lock.Unlock()
}

type stateCache struct {
	sync.RWMutex
	clusters map[string]*clusterCache
}

func (s *stateCache) onSettingsChanged() {
	s.Lock()
	defer s.Unlock()
	lab.Holder()
	for _, c := range s.clusters {
		c.Invalidate()
	}
}

func (s *stateCache) cluster(name string) *clusterCache {
	s.RLock()
	defer s.RUnlock()
	return s.clusters[name]
}

type controller struct {
	state     *stateCache
	projectMu sync.Mutex
	known     map[string]bool
}

func (ctrl *controller) withProject(fn func()) {
	ctrl.projectMu.Lock()
	defer ctrl.projectMu.Unlock()
	lab.Holder()
	fn()
}

func (ctrl *controller) worker(queue <-chan string) {
	for app := range queue {
		ctrl.withProject(func() { ctrl.known[app] = ctrl.state.cluster("east") != nil })
	}
}

func main() {
	east := &clusterCache{slots: make(semaphore, 2), resources: map[string]int{}}
	state := &stateCache{clusters: map[string]*clusterCache{"east": east}}
	ctrl := &controller{state: state, known: map[string]bool{}}
	go east.watch(make(chan string))
	go east.watch(make(chan string))
	lab.Settle()
	go state.cluster("east").EnsureSynced()
	lab.Settle()
	go state.onSettingsChanged()
	lab.Settle()
	queue := make(chan string)
	for i := 0; i < 5; i++ {
		go ctrl.worker(queue)
	}
	for _, app := range []string{"shop", "billing", "search", "mail"} {
		queue <- app
	}
	go state.cluster("west")
	lab.Run("lock-contention")
}
