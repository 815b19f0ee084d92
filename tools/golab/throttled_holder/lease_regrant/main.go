// An expired lease is granted anew under an embedded RWMutex, through a retrying interceptor.
// Decoy: the session's keep-alive read the lease, let go, and backs off in the same interceptor.
package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"golab/lab"
)

var errNoLeader = errors.New("no leader")

type invoker func(ctx context.Context, method string, lease int64) error

func withRetries(limit int, between time.Duration, next invoker) invoker {
	return func(ctx context.Context, method string, lease int64) (err error) {
		for attempt := 0; attempt < limit; attempt++ {
			if err = next(ctx, method, lease); err != errNoLeader {
				break
			}
			select {
			case <-time.After(between):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return err
	}
}

type session struct {
	sync.RWMutex
	invoke invoker
	lease  int64
}

func (s *session) Lease() int64 {
	s.RLock()
	defer s.RUnlock()
	return s.lease
}

func (s *session) keepAlive(ctx context.Context) {
	for s.invoke(ctx, "LeaseKeepAlive", s.Lease()) == nil {
		time.Sleep(5 * time.Second)
	}
}

func (s *session) watchExpiry(ctx context.Context, expired <-chan struct{}) {
	for range expired {
		s.Lock()
		lab.Root()
		if s.invoke(ctx, "LeaseGrant", s.lease+1) == nil {
			s.lease++
		}
		s.Unlock()
	}
}

type identityBackend struct{ *session }

func (b identityBackend) Allocate(ctx context.Context) error {
	return b.invoke(ctx, "Txn", b.Lease())
}

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cluster := func(context.Context, string, int64) error { return errNoLeader }
	current := &session{invoke: withRetries(100, 9*time.Second, cluster), lease: 7}
	expired := make(chan struct{})
	go current.keepAlive(ctx)
	go current.watchExpiry(ctx, expired)
	lab.Settle()
	expired <- struct{}{}
	lab.Settle()
	for i := 0; i < 7; i++ {
		go identityBackend{current}.Allocate(ctx)
	}
	lab.Run("throttled-lock")
}
