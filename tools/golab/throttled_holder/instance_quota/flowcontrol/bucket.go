// Package flowcontrol spaces out calls to an API.
package flowcontrol

import (
	"context"
	"sync"
	"time"
)

type RateLimiter interface {
	Wait(ctx context.Context) error
}

type tokenBucket struct {
	mu    sync.Mutex
	every time.Duration
	next  time.Time
}

func NewTokenBucket(every time.Duration) RateLimiter {
	return &tokenBucket{every: every, next: time.Now()}
}

func (b *tokenBucket) Wait(ctx context.Context) error {
	b.mu.Lock()
	delay := time.Until(b.next)
	b.next = b.next.Add(b.every)
	b.mu.Unlock()
	t := time.NewTimer(delay)
	defer t.Stop()
	select {
	case <-t.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
