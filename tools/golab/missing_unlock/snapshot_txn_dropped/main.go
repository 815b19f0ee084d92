// Begin returns with the writer lock held, and a cancelled caller neither commits nor rolls back.
// Decoy: an earlier Prepare on the same snapshotter committed, and is retrying its mount.
package main

import (
	"context"
	"sync"
	"syscall"
	"time"

	"golab/lab"
)

type metaStore struct {
	path    string
	writer  sync.Mutex
	parents map[string]string
}

type txn struct{ store *metaStore }

func (m *metaStore) Begin() *txn {
	m.writer.Lock()
	return &txn{m}
}

func (t *txn) Commit() { t.store.writer.Unlock() }

type snapshotter struct {
	meta  *metaStore
	mount func(key string) error
}

func (s *snapshotter) Prepare(ctx context.Context, key, parent string) error {
	tx := s.meta.Begin()
	if err := ctx.Err(); err != nil {
		return err
	}
	tx.store.parents[key] = parent
	tx.Commit()
	for delay := time.Second; s.mount(key) == syscall.EBUSY; delay *= 2 {
		time.Sleep(delay)
	}
	return nil
}

func (s *snapshotter) Remove(key string) {
	tx := s.meta.Begin()
	defer tx.Commit()
	delete(tx.store.parents, key)
}

func (s *snapshotter) prune(orphans <-chan string) {
	for key := range orphans {
		s.Remove(key)
	}
}

func main() {
	overlay := &snapshotter{
		meta:  &metaStore{path: "metadata.db", parents: map[string]string{}},
		mount: func(string) error { return syscall.EBUSY },
	}
	orphans := make(chan string, 1)
	go overlay.prune(orphans)
	go overlay.Prepare(context.Background(), "redis", "base")
	lab.Settle()
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	go overlay.Prepare(cancelled, "migrate", "base")
	lab.Settle()
	orphans <- "old"
	for _, key := range []string{"web", "proxy", "cron"} {
		go overlay.Prepare(context.Background(), key, "base")
	}
	lab.Run("lock-contention")
}
