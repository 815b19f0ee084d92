// A repository is fetched under its entry in a map of locks, backing off on 503; renders of it queue.
// Decoys: another repository that backs off under its own uncontended lock, and a notifier that retries.
package main

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type backoff struct{ step, limit time.Duration }

func (b backoff) retry(ctx context.Context, operation func() error) error {
	for operation() != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(b.step):
		}
		if b.step *= 2; b.step > b.limit {
			b.step = b.limit
		}
	}
	return nil
}

func request(url string) error {
	resp, err := http.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 400 {
		return errors.New(resp.Status)
	}
	return nil
}

type Service struct {
	remote  string
	policy  backoff
	locksMu sync.Mutex
	locks   map[string]*sync.Mutex
}

func (s *Service) lockFor(repo string) *sync.Mutex {
	s.locksMu.Lock()
	defer s.locksMu.Unlock()
	if s.locks[repo] == nil {
		s.locks[repo] = new(sync.Mutex)
	}
	return s.locks[repo]
}

func (s *Service) withCheckout(ctx context.Context, repo string, use func() error) error {
	l := s.lockFor(repo)
	l.Lock()
	defer l.Unlock()
	if repo == "platform" {
		lab.Root()
	}
	err := s.policy.retry(ctx, func() error { return request(s.remote + repo + "/info/refs") })
	if err != nil {
		return err
	}
	return use()
}

func (s *Service) GenerateManifests(ctx context.Context, repo string) (out string, err error) {
	err = s.withCheckout(ctx, repo, func() error { out = "kind: List"; return nil })
	return out, err
}

func (s *Service) ListApps(ctx context.Context, repo string) (apps []string, err error) {
	err = s.withCheckout(ctx, repo, func() error { apps = []string{"ingress"}; return nil })
	return apps, err
}

func (s *Service) notify(ctx context.Context) {
	s.policy.retry(ctx, func() error { return request(s.remote + "statuses") })
}

func main() {
	ctx := context.Background()
	s := &Service{
		remote: "http://" + lab.Serve(503) + "/",
		policy: backoff{time.Second, 47 * time.Second},
		locks:  map[string]*sync.Mutex{},
	}
	go s.notify(ctx)
	go s.GenerateManifests(ctx, "platform")
	lab.Settle()
	go s.ListApps(ctx, "sandbox")
	for i := 0; i < 6; i++ {
		go s.GenerateManifests(ctx, "platform")
	}
	go s.ListApps(ctx, "platform")
	lab.Run("throttled-lock")
}
