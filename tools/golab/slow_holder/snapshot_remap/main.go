// A snapshot streams to a stalled peer under a read lock; a commit waits to remap, a put waits for it, ranges queue.
// Decoys: the store's idle compactor, and the sender of heartbeats to the same peer.
package main

import (
	"io"
	"net"
	"sync"
	"time"

	"golab/lab"
)

type DB struct {
	mmaplock sync.RWMutex
	data     []byte
}

func (db *DB) WriteTo(w io.Writer) (total int64, err error) {
	db.mmaplock.RLock()
	defer db.mmaplock.RUnlock()
	lab.Root()
	for page := 0; page < 1<<16 && err == nil; page++ {
		var n int
		n, err = w.Write(db.data)
		total += int64(n)
	}
	return total, err
}

func (db *DB) grow(by int) {
	db.mmaplock.Lock()
	defer db.mmaplock.Unlock()
	db.data = append(db.data, make([]byte, by)...)
}

type batchTx struct {
	sync.Mutex
	db      *DB
	pending int
}

func (t *batchTx) Commit() {
	t.Lock()
	lab.Holder()
	t.db.grow(t.pending)
	t.pending = 0
	t.Unlock()
}

type store struct {
	mu  sync.RWMutex
	tx  *batchTx
	rev int64
}

func (s *store) Put(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lab.Holder()
	s.tx.Lock()
	s.tx.pending += len(value)
	s.tx.Unlock()
	s.rev++
}

func (s *store) Range() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.rev
}

func (s *store) compactor(requests <-chan int64) {
	for range requests {
		s.tx.Commit()
	}
}

type peer struct{ addr string }

func (p *peer) sendSnapshot(src io.WriterTo) {
	if conn, err := net.Dial("tcp", p.addr); err == nil {
		defer conn.Close()
		src.WriteTo(conn)
	}
}

func (p *peer) heartbeat() {
	if conn, err := net.Dial("tcp", p.addr); err == nil {
		for range time.Tick(5 * time.Second) {
			conn.Write([]byte{0})
		}
	}
}

func main() {
	db := &DB{data: make([]byte, 1<<16)}
	s := &store{tx: &batchTx{db: db, pending: 4096}}
	follower := &peer{addr: lab.Serve(0)}
	go s.compactor(make(chan int64))
	go follower.heartbeat()
	go follower.sendSnapshot(db)
	lab.Settle()
	time.AfterFunc(100*time.Millisecond, s.tx.Commit)
	lab.Settle()
	go s.Put("lease")
	lab.Settle()
	for i := 0; i < 6; i++ {
		go s.Range()
	}
	lab.Run("lock-contention")
}
