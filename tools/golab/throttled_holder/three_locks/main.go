// A chain of three locks of three types ends in a retry loop.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

type Scheduler struct {
	mu     sync.Mutex
	pool   *Pool
	placed int
}

type Pool struct {
	size   int
	mu     sync.Mutex
	prices *Prices
}

type Prices struct {
	mu    sync.RWMutex
	cents int
}

func (s *Scheduler) Place() {
	s.mu.Lock()
	lab.Holder()
	s.pool.Size()
	s.placed++
	s.mu.Unlock()
}

func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size
}

func (p *Pool) Grow() {
	p.mu.Lock()
	lab.Holder()
	p.size += 100 / p.prices.Current()
	p.mu.Unlock()
}

func (p *Prices) Current() int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.cents
}

func (p *Prices) Update() {
	p.mu.Lock()
	lab.Root()
	retry(func() error { return errors.New("quota exceeded") })
	p.cents = 1
	p.mu.Unlock()
}

func retry(attempt func() error) {
	for attempt() != nil {
		<-time.After(45 * time.Second)
	}
}

func main() {
	scheduler := &Scheduler{pool: &Pool{prices: &Prices{}}}
	go scheduler.pool.prices.Update()
	lab.Settle()
	go scheduler.pool.Grow()
	lab.Settle()
	for i := 0; i < 5; i++ {
		go scheduler.Place()
	}
	lab.Run("throttled-lock")
}
