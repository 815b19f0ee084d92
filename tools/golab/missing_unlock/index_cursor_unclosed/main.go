// A query ends without closing its cursor, which keeps a read lock; compaction and new queries stall.
// Decoys: a backup that holds another shard's read lock while it streams, and the flush timers.
package main

import (
	"errors"
	"io"
	"sync"
	"time"

	"golab/lab"
)

type Shard struct {
	id    int
	mu    sync.RWMutex
	keys  []string
	dirty chan struct{}
}

type Cursor struct {
	shard *Shard
	at    int
}

func openShard(id int) *Shard {
	s := &Shard{id: id, keys: []string{"cpu", "disk", "mem"}, dirty: make(chan struct{})}
	go s.flushLoop()
	return s
}

func (s *Shard) Cursor() *Cursor {
	s.mu.RLock()
	return &Cursor{shard: s}
}

func (c *Cursor) Next() (string, bool) {
	if c.at == len(c.shard.keys) {
		return "", false
	}
	c.at++
	return c.shard.keys[c.at-1], true
}

func (c *Cursor) Close() { c.shard.mu.RUnlock() }

func (s *Shard) Compact() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = append([]string(nil), s.keys...)
}

func (s *Shard) Backup(w io.Writer) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range s.keys {
		if _, err := io.WriteString(w, key); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shard) flushLoop() {
	tick := time.NewTicker(10 * time.Second)
	defer tick.Stop()
	pending := 0
	for {
		select {
		case <-s.dirty:
			pending++
		case <-tick.C:
			pending = 0
		}
	}
}

func selectSeries(s *Shard, limit int) ([]string, error) {
	var found []string
	cur := s.Cursor()
	for key, ok := cur.Next(); ok; key, ok = cur.Next() {
		if len(found) == limit {
			return nil, errors.New("series limit exceeded")
		}
		found = append(found, key)
	}
	cur.Close()
	return found, nil
}

func main() {
	cold, hot := openShard(1), openShard(2)
	_, download := io.Pipe()
	go cold.Backup(download)
	go selectSeries(hot, 2)
	lab.Settle()
	go hot.Compact()
	lab.Settle()
	for i := 0; i < 6; i++ {
		go selectSeries(hot, 100)
		go selectSeries(cold, 100)
	}
	lab.Run("lock-contention")
}
