// Writers take turns at a log's mutex around a short sync, so some always wait but all get through.
// Decoys: a leader that holds its uncontended term lock throughout, and archivers idle on a Cond.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type device interface{ Sync() error }

type slowDisk struct{ latency time.Duration }

func (d slowDisk) Sync() error {
	time.Sleep(d.latency)
	return nil
}

type WAL struct {
	mu    sync.Mutex
	disk  device
	index uint64
	size  int
}

func (w *WAL) Append(record []byte) (uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index++
	w.size += len(record)
	return w.index, w.disk.Sync()
}

type archiveQueue struct {
	cond     *sync.Cond
	segments []string
}

func (q *archiveQueue) pop() string {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for len(q.segments) == 0 {
		q.cond.Wait()
	}
	name := q.segments[0]
	q.segments = q.segments[1:]
	return name
}

type node struct {
	termMu   sync.Mutex
	wal      *WAL
	archive  *archiveQueue
	archived sync.Map
	deposed  chan struct{}
}

func (n *node) lead() {
	n.termMu.Lock()
	defer n.termMu.Unlock()
	<-n.deposed
}

func (n *node) archiver() {
	for {
		n.archived.Store(n.archive.pop(), true)
	}
}

func (n *node) serveClient() {
	for {
		if _, err := n.wal.Append([]byte("put")); err != nil {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func main() {
	n := &node{
		wal:     &WAL{disk: slowDisk{latency: 80 * time.Millisecond}},
		archive: &archiveQueue{cond: sync.NewCond(new(sync.Mutex))},
		deposed: make(chan struct{}),
	}
	go n.lead()
	for i := 0; i < 3; i++ {
		go n.archiver()
	}
	for i := 0; i < 8; i++ {
		go n.serveClient()
	}
	lab.Run("")
}
