// Healthy: requests briefly queue behind a paced flush, and every one of them gets through.
// Decoy: the sink's archiver spends minutes in the same limiter type without the lock.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type rateLimiter struct{ ticks <-chan time.Time }

func (l *rateLimiter) Wait() { <-l.ticks }

type auditSink struct {
	mu       sync.Mutex
	pending  []int
	segments int
	writes   *rateLimiter
	uploads  *rateLimiter
}

func (s *auditSink) Record(event int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, event)
	if len(s.pending) >= 4 {
		s.flushLocked()
	}
}

func (s *auditSink) flushLocked() {
	s.writes.Wait()
	s.pending = s.pending[:0]
	s.segments++
}

func (s *auditSink) archive() {
	for {
		s.uploads.Wait()
		s.mu.Lock()
		s.segments = 0
		s.mu.Unlock()
	}
}

func serve(sink *auditSink, requests <-chan int) {
	inFlight := make(chan struct{}, 16)
	for id := range requests {
		inFlight <- struct{}{}
		go func(id int) {
			defer func() { <-inFlight }()
			sink.Record(id)
		}(id)
	}
}

func main() {
	sink := &auditSink{
		writes:  &rateLimiter{time.Tick(40 * time.Millisecond)},
		uploads: &rateLimiter{time.Tick(15 * time.Minute)},
	}
	requests := make(chan int)
	go sink.archive()
	go serve(sink, requests)
	go func() {
		for id := 0; ; id++ {
			requests <- id
		}
	}()
	lab.Run("")
}
