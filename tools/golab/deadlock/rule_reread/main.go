// An evaluation keeps a read lock and takes it again in a helper, after a reload has begun to wait.
package main

import (
	"sync"

	"golab/lab"
)

type Engine struct {
	mu    sync.RWMutex
	rules []string
	hits  int
}

func (e *Engine) evaluate() {
	e.mu.RLock()
	defer e.mu.RUnlock()
	lab.Holder()
	lab.Settle()
	lab.Settle()
	runRules(e)
}

func runRules(e *Engine) {
	e.hits += e.count()
}

func (e *Engine) count() int {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return len(e.rules)
}

func (e *Engine) Reload(rules []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rules = rules
}

func main() {
	e := &Engine{}
	go e.evaluate()
	lab.Settle()
	go e.Reload([]string{"deny"})
	lab.Settle()
	lab.Run("deadlock")
}
