// Healthy: writers take turns at a journal's lock, so some always wait, but each for under a second.
// Decoys: the writer that sleeps in a slow flush under the lock, and the idle segment rotator.
package main

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"golab/lab"
)

type device struct{ latency time.Duration }

func (d device) flush(buf *bytes.Buffer) {
	time.Sleep(d.latency)
	buf.Reset()
}

type Journal struct {
	mu      sync.Mutex
	disk    device
	buf     bytes.Buffer
	index   uint64
	segment int
}

func (j *Journal) Append(record string) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.index++
	fmt.Fprintln(&j.buf, j.index, record)
	j.disk.flush(&j.buf)
	return j.index
}

func (j *Journal) LastIndex() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.index
}

func (j *Journal) rotator() {
	for range time.Tick(time.Hour) {
		j.mu.Lock()
		j.segment++
		j.mu.Unlock()
	}
}

func ingest(j *Journal, batches <-chan string) {
	for batch := range batches {
		j.Append(batch)
	}
}

func main() {
	j := &Journal{disk: device{latency: 80 * time.Millisecond}}
	go j.rotator()
	batches := make(chan string)
	for i := 0; i < 6; i++ {
		go ingest(j, batches)
	}
	go func() {
		for {
			batches <- "samples"
		}
	}()
	go func() {
		for range time.Tick(3 * time.Second) {
			j.LastIndex()
		}
	}()
	lab.Run("")
}
