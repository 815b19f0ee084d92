// A reader keeps an RWMutex, a writer queues behind it, and new readers queue behind the writer.
package main

import (
	"sync"

	"golab/lab"
)

type index struct {
	mu    sync.RWMutex
	terms map[string]int
}

func (x *index) Export(to chan<- string) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	lab.Root()
	for term := range x.terms {
		to <- term
	}
	x.terms["exports"]++
}

func (x *index) Put(term string) {
	x.mu.Lock()
	x.terms[term]++
	x.mu.Unlock()
}

func (x *index) Count(term string) int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.terms[term]
}

func main() {
	words := &index{terms: map[string]int{"a": 1}}
	go words.Export(make(chan string))
	lab.Settle()
	go words.Put("b")
	go words.Put("c")
	lab.Settle()
	for i := 0; i < 8; i++ {
		go words.Count("a")
	}
	lab.Run("lock-contention")
}
