// A reload holds the storage lock and waits for a queue, whose reshard retries a last batch.
// Decoy: the same queue's metadata sender is in the same retry loop without a lock.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type queueManager struct {
	url      string
	shardMtx sync.RWMutex
	shards   int
}

func (q *queueManager) deliver(path string) {
	for pause := 3 * time.Second; ; pause += pause / 2 {
		if resp, err := http.Post(q.url+path, "application/x-protobuf", nil); err == nil {
			resp.Body.Close()
			if resp.StatusCode < 500 {
				return
			}
		}
		time.Sleep(pause)
	}
}

func (q *queueManager) sendMetadata() { q.deliver("/metadata") }

func (q *queueManager) reshard(n int) {
	q.shardMtx.Lock()
	defer q.shardMtx.Unlock()
	lab.Root()
	for i := 0; i < q.shards; i++ {
		q.deliver("/write")
	}
	q.shards = n
}

func (q *queueManager) Stop() {
	q.shardMtx.Lock()
	defer q.shardMtx.Unlock()
	q.shards = 0
}

type writeStorage struct {
	queues map[string]*queueManager
	mtx    sync.Mutex
}

func (w *writeStorage) ApplyConfig(keep map[string]bool) {
	w.mtx.Lock()
	defer w.mtx.Unlock()
	lab.Holder()
	for name, q := range w.queues {
		if !keep[name] {
			q.Stop()
			delete(w.queues, name)
		}
	}
}

func (w *writeStorage) Destinations() int {
	w.mtx.Lock()
	defer w.mtx.Unlock()
	return len(w.queues)
}

func main() {
	queue := &queueManager{url: "http://" + lab.Serve(502), shards: 2}
	storage := &writeStorage{queues: map[string]*queueManager{"longterm": queue}}
	go queue.sendMetadata()
	go queue.reshard(8)
	lab.Settle()
	go storage.ApplyConfig(nil)
	lab.Settle()
	for i := 0; i < 6; i++ {
		go storage.Destinations()
	}
	lab.Run("throttled-lock")
}
