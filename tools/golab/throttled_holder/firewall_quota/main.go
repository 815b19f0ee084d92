// A helper takes the package's firewall lock, and its caller then waits for the write quota.
// Decoy: a health-check update used the helper, unlocked, and waits in the same limiter.
package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golab/lab"
)

var (
	sharedResourceLock sync.Mutex
	openPorts          = map[string]int{}
)

func lockSharedResources() (unlock func()) {
	sharedResourceLock.Lock()
	return sharedResourceLock.Unlock
}

type Limiter struct {
	debt  int64
	every time.Duration
}

func (l *Limiter) WaitN(ctx context.Context, n int64) error {
	t := time.NewTimer(time.Duration(atomic.AddInt64(&l.debt, n)) * l.every)
	defer t.Stop()
	select {
	case <-t.C:
		return nil
	case <-ctx.Done():
		atomic.AddInt64(&l.debt, -n)
		return ctx.Err()
	}
}

type computeAPI struct{ writes *Limiter }

func (c *computeAPI) Patch(ctx context.Context, resource string) error {
	return c.writes.WaitN(ctx, 1)
}

func ensureFirewall(ctx context.Context, api *computeAPI, service string, port int) error {
	defer lockSharedResources()()
	lab.Root()
	if err := api.Patch(ctx, "firewalls/"+service); err != nil {
		return err
	}
	openPorts[service] = port
	return nil
}

func ensureHealthCheck(ctx context.Context, api *computeAPI, service string) error {
	unlock := lockSharedResources()
	_, open := openPorts[service]
	unlock()
	if open {
		return nil
	}
	return api.Patch(ctx, "healthChecks/"+service)
}

func releasePort(service string) {
	defer lockSharedResources()()
	delete(openPorts, service)
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	api := &computeAPI{&Limiter{debt: 60, every: 6 * time.Second}}
	go ensureHealthCheck(ctx, api, "checkout")
	lab.Settle()
	for i, service := range []string{"search", "cart", "mail"} {
		go ensureFirewall(ctx, api, service, 30000+i)
	}
	lab.Settle()
	go ensureHealthCheck(ctx, api, "search")
	go releasePort("legacy")
	lab.Run("throttled-lock")
}
