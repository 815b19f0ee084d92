// An instance cache is refilled under its lock through a rate limiter that is far in debt; node workers queue.
// Decoy: a route controller that waits in the same limiter and holds nothing.
package main

import (
	"context"
	"sync"
	"time"

	"golab/lab"
	"golab/throttled_holder/instance_quota/flowcontrol"
)

type computeAPI struct{ limiter flowcontrol.RateLimiter }

func (a *computeAPI) list(ctx context.Context, kind string) ([]string, error) {
	if err := a.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	return []string{kind + "-a", kind + "-b"}, nil
}

type timedCache struct {
	sync.Mutex
	getter  func() ([]string, error)
	items   []string
	expires time.Time
}

func (t *timedCache) Get() ([]string, error) {
	t.Lock()
	defer t.Unlock()
	if time.Now().Before(t.expires) {
		return t.items, nil
	}
	lab.Root()
	items, err := t.getter()
	if err == nil {
		t.items, t.expires = items, time.Now().Add(time.Minute)
	}
	return items, err
}

func (t *timedCache) Invalidate() {
	t.Lock()
	t.expires = time.Time{}
	t.Unlock()
}

type Cloud struct {
	api       *computeAPI
	instances *timedCache
}

func (c *Cloud) InstanceExists(name string) bool {
	names, _ := c.instances.Get()
	for _, n := range names {
		if n == name {
			return true
		}
	}
	return false
}

func (c *Cloud) reconcileRoutes(ctx context.Context) {
	for ctx.Err() == nil {
		c.api.list(ctx, "route")
	}
}

func nodeWorker(c *Cloud, queue <-chan string) {
	for name := range queue {
		c.InstanceExists(name)
	}
}

func main() {
	ctx := context.Background()
	api := &computeAPI{limiter: flowcontrol.NewTokenBucket(8 * time.Minute)}
	cloud := &Cloud{api: api, instances: &timedCache{getter: func() ([]string, error) {
		return api.list(ctx, "vm")
	}}}
	go cloud.reconcileRoutes(ctx)
	lab.Settle()
	queue := make(chan string)
	for i := 0; i < 5; i++ {
		go nodeWorker(cloud, queue)
		queue <- "vm-a"
	}
	lab.Settle()
	go cloud.instances.Invalidate()
	lab.Run("throttled-lock")
}
