// A package-level mutex is held while a rate limiter waits. Decoy: another user of the limiter.
package main

import (
	"context"
	"sync"

	"golab/lab"
)

var (
	zonesMu sync.Mutex
	zones   = map[string]string{}
)

type limiter struct{ tokens chan struct{} }

func (l *limiter) Wait(ctx context.Context) {
	select {
	case <-l.tokens:
	case <-ctx.Done():
	}
}

func zoneOf(host string, quota *limiter) string {
	zonesMu.Lock()
	defer zonesMu.Unlock()
	lab.Root()
	if _, ok := zones[host]; !ok {
		quota.Wait(context.Background())
		zones[host] = "a"
	}
	return zones[host]
}

func main() {
	quota := &limiter{make(chan struct{})}
	go quota.Wait(context.Background())
	for _, host := range []string{"a", "b", "c"} {
		go zoneOf(host, quota)
	}
	lab.Settle()
	lab.Run("throttled-lock")
}
