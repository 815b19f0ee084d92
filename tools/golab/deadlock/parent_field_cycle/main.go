// A shard locks a field of its router through a pointer, while the router goes through its shards.
package main

import (
	"sync"

	"golab/lab"
)

type Router struct {
	name    string
	shards  []*Shard
	statsMu sync.Mutex
	total   int
}

type Shard struct {
	router *Router
	mu     sync.Mutex
	size   int
}

func (r *Router) Recount() {
	r.statsMu.Lock()
	defer r.statsMu.Unlock()
	lab.Holder()
	lab.Settle()
	for _, shard := range r.shards {
		r.total += shard.Size()
	}
}

func (s *Shard) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

func (s *Shard) Grow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	lab.Holder()
	lab.Settle()
	s.report()
	s.size++
}

func (s *Shard) report() {
	s.router.statsMu.Lock()
	defer s.router.statsMu.Unlock()
	s.router.total++
}

func main() {
	r := &Router{name: "main"}
	r.shards = []*Shard{{router: r}}
	go r.Recount()
	go r.shards[0].Grow()
	lab.Settle()
	lab.Run("deadlock")
}
