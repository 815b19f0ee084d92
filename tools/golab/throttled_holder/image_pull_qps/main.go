// A pull keeps the lock that the image service shares with its store, and waits for a pull token.
// Decoys: the service's collector idles between passes, and a prefetch awaits a token unlocked.
package main

import (
	"context"
	"sync"
	"time"

	"golab/lab"
)

type puller interface {
	Pull(ctx context.Context, ref string) error
}

type registry struct{}

func (registry) Pull(ctx context.Context, ref string) error { return ctx.Err() }

type meteredPuller struct {
	puller
	tokens <-chan time.Time
}

func (p meteredPuller) Pull(ctx context.Context, ref string) error {
	select {
	case <-p.tokens:
		return p.puller.Pull(ctx, ref)
	case <-ctx.Done():
		return ctx.Err()
	}
}

type layerStore struct {
	lock *sync.Mutex
	refs map[string]int
}

func (s *layerStore) Usage() int {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.refs)
}

type imageService struct {
	remote    puller
	store     *layerStore
	storeLock *sync.Mutex
}

func (s *imageService) EnsureImage(ctx context.Context, ref string) error {
	s.storeLock.Lock()
	defer s.storeLock.Unlock()
	if s.store.refs[ref] == 0 {
		lab.Root()
		if err := s.remote.Pull(ctx, ref); err != nil {
			return err
		}
	}
	s.store.refs[ref]++
	return nil
}

func (s *imageService) Prefetch(ctx context.Context, ref string) error {
	return s.remote.Pull(ctx, ref)
}

func (s *imageService) collect(period time.Duration) {
	for s.store.Usage() < 1000 {
		time.Sleep(period)
	}
}

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	store := &layerStore{lock: new(sync.Mutex), refs: map[string]int{"pause": 1}}
	images := &imageService{meteredPuller{registry{}, time.Tick(5 * time.Minute)}, store, store.lock}
	go images.collect(10 * time.Minute)
	go images.Prefetch(ctx, "coredns")
	lab.Settle()
	go images.EnsureImage(ctx, "nginx")
	lab.Settle()
	for i := 0; i < 3; i++ {
		go store.Usage()
		go images.EnsureImage(ctx, "pause")
	}
	lab.Run("throttled-lock")
}
