// A commit, a lease checkpoint and a write each hold one of three locks and want the next.
// Decoy: the store's compactor read the revision and pauses between batches without a lock.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type backend struct {
	txMu      sync.Mutex
	preCommit func() int64
	index     int64
}

func (b *backend) ForceCommit() {
	b.txMu.Lock()
	defer b.txMu.Unlock()
	lab.Holder()
	lab.Settle()
	b.index = b.preCommit()
}

func (b *backend) Put(index int64) {
	b.txMu.Lock()
	b.index = index
	b.txMu.Unlock()
}

type lessor struct {
	sync.Mutex
	bucket interface{ Put(int64) }
	keys   []string
}

func (l *lessor) Checkpoint() {
	l.Lock()
	defer l.Unlock()
	lab.Holder()
	lab.Settle()
	l.bucket.Put(int64(len(l.keys)))
}

func (l *lessor) Attach(key string) {
	l.Lock()
	defer l.Unlock()
	l.keys = append(l.keys, key)
}

type kvStore struct {
	leases interface{ Attach(string) }
	revMu  sync.RWMutex
	rev    int64
}

func (s *kvStore) Rev() int64 {
	s.revMu.RLock()
	defer s.revMu.RUnlock()
	return s.rev
}

func (s *kvStore) Write(key string) {
	s.revMu.Lock()
	defer s.revMu.Unlock()
	lab.Holder()
	lab.Settle()
	s.leases.Attach(key)
	s.rev++
}

func (s *kvStore) compact(batch int64) {
	for left := s.Rev(); left > 0; left -= batch {
		time.Sleep(20 * time.Second)
	}
}

func main() {
	disk := &backend{}
	leases := &lessor{bucket: disk}
	store := &kvStore{leases: leases, rev: 90000}
	disk.preCommit = store.Rev
	go store.compact(1000)
	lab.Settle()
	go disk.ForceCommit()
	go leases.Checkpoint()
	go store.Write("/registry/events/a")
	lab.Run("deadlock")
}
