// A zone's lock, kept in a map, is held while its change waits its turn at the API's token bucket.
// Decoys: the holder of another zone's lock at the same bucket, and a listing there with no lock.
package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golab/lab"
)

type tokenBucket struct {
	mu    sync.Mutex
	next  time.Time
	every time.Duration
}

func (b *tokenBucket) Wait(ctx context.Context) error {
	b.mu.Lock()
	b.next = b.next.Add(b.every)
	timer := time.NewTimer(time.Until(b.next))
	b.mu.Unlock()
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type mutexKV struct {
	lock  sync.Mutex
	store map[string]*sync.Mutex
}

func (m *mutexKV) get(key string) *sync.Mutex {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.store[key] == nil {
		m.store[key] = new(sync.Mutex)
	}
	return m.store[key]
}

func (m *mutexKV) Lock(key string)   { m.get(key).Lock() }
func (m *mutexKV) Unlock(key string) { m.get(key).Unlock() }

var zoneLocks = &mutexKV{store: map[string]*sync.Mutex{}}

type apiClient struct {
	limiter *tokenBucket
	sent    sync.Map
}

func (c *apiClient) do(ctx context.Context, verb, path string) error {
	if err := c.limiter.Wait(ctx); err != nil {
		return fmt.Errorf("%s %s: %v", verb, path, err)
	}
	c.sent.Store(path, verb)
	return nil
}

type Provider struct{ api *apiClient }

func (p *Provider) CreateRecord(ctx context.Context, zone, name string) error {
	zoneLocks.Lock(zone)
	defer zoneLocks.Unlock(zone)
	if zone == "prod.test" {
		lab.Root()
	}
	return p.api.do(ctx, "POST", zone+"/"+name)
}

func (p *Provider) DeleteRecord(ctx context.Context, zone, name string) error {
	zoneLocks.Lock(zone)
	defer zoneLocks.Unlock(zone)
	return p.api.do(ctx, "DELETE", zone+"/"+name)
}

func (p *Provider) ListZones(ctx context.Context) error { return p.api.do(ctx, "GET", "zones") }

func main() {
	p := &Provider{api: &apiClient{limiter: &tokenBucket{next: time.Now(), every: 10 * time.Minute}}}
	ctx := context.Background()
	go p.ListZones(ctx)
	go p.DeleteRecord(ctx, "staging.test", "old")
	for i := 0; i < 5; i++ {
		go p.CreateRecord(ctx, "prod.test", fmt.Sprint("app", i))
	}
	lab.Settle()
	go p.DeleteRecord(ctx, "prod.test", "canary")
	go p.DeleteRecord(ctx, "prod.test", "legacy")
	lab.Run("throttled-lock")
}
