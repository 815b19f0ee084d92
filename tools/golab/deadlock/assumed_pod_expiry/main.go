// A lookup under the read lock finds an expired entry and evicts it, which takes the write lock.
// Decoy: a binder on the same cache finished its lookup earlier and backs off without the lock.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

type assumption struct {
	node     string
	deadline time.Time
}

type podCache struct {
	lock    *sync.RWMutex
	assumed map[string]assumption
}

func (c *podCache) Assume(pod, node string, ttl time.Duration) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.assumed[pod] = assumption{node, time.Now().Add(ttl)}
}

func (c *podCache) Forget(pod string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.assumed, pod)
}

func (c *podCache) stillValid(pod string) bool {
	entry, ok := c.assumed[pod]
	if ok && time.Now().After(entry.deadline) {
		lab.Holder()
		c.Forget(pod)
		return false
	}
	return ok
}

func (c *podCache) NodeOf(pod string) (string, bool) {
	c.lock.RLock()
	defer c.lock.RUnlock()
	if !c.stillValid(pod) {
		return "", false
	}
	return c.assumed[pod].node, true
}

func (c *podCache) bind(pod string, post func(pod, node string) error) {
	node, ok := c.NodeOf(pod)
	for tries := 1; ok && post(pod, node) != nil; tries++ {
		time.Sleep(time.Duration(tries*tries) * time.Second)
	}
}

func main() {
	cache := &podCache{lock: &sync.RWMutex{}, assumed: map[string]assumption{}}
	conflict := func(string, string) error { return errors.New("conflict") }
	cache.Assume("api-0", "node-1", time.Hour)
	cache.Assume("job-7", "node-2", time.Millisecond)
	go cache.bind("api-0", conflict)
	lab.Settle()
	go cache.bind("job-7", conflict)
	lab.Settle()
	go cache.Forget("api-1")
	go cache.Assume("api-2", "node-1", time.Hour)
	for i := 0; i < 3; i++ {
		go cache.NodeOf("api-0")
	}
	lab.Run("deadlock")
}
