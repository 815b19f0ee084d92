// A cache miss reloads under the write lock, and the client sits out one 429 after another.
// Decoy: the mapper's version check is retried by the same client without the lock.
package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type restClient struct{ base string }

func (c *restClient) Get(ctx context.Context, path string) error {
	for attempt := 1; ; attempt++ {
		resp, err := http.Get(c.base + path)
		if err != nil {
			return err
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusTooManyRequests {
			return nil
		}
		if err := sleepContext(ctx, time.Duration(attempt)*17*time.Second); err != nil {
			return err
		}
	}
}

func sleepContext(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}

type lazyMapper struct {
	mu     sync.RWMutex
	kinds  map[string]string
	client interface {
		Get(context.Context, string) error
	}
}

func (m *lazyMapper) cached(kind string) (string, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	resource, ok := m.kinds[kind]
	return resource, ok
}

func (m *lazyMapper) ResourceFor(ctx context.Context, kind string) (string, error) {
	if resource, ok := m.cached(kind); ok {
		return resource, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	lab.Root()
	if err := m.client.Get(ctx, "/apis"); err != nil {
		return "", err
	}
	m.kinds[kind] = kind + "s"
	return m.kinds[kind], nil
}

func (m *lazyMapper) CheckVersion(ctx context.Context) error {
	return m.client.Get(ctx, "/version")
}

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	mapper := &lazyMapper{kinds: map[string]string{"pod": "pods"}}
	mapper.client = &restClient{"http://" + lab.Serve(429)}
	go mapper.CheckVersion(ctx)
	go mapper.ResourceFor(ctx, "widget")
	lab.Settle()
	for i := 0; i < 10; i++ {
		go mapper.ResourceFor(ctx, "pod")
	}
	lab.Run("throttled-lock")
}
