// A reader keeps the state lock while it opens a FIFO that has no reader, and a writer queues.
// Decoy: the agent's heartbeat took the read lock, released it, and is retrying its report.
package main

import (
	"encoding/json"
	"io/ioutil"
	"log"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golab/lab"
)

type exporter interface{ Export(v interface{}) error }

type fileExporter string

func (path fileExporter) Export(v interface{}) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return ioutil.WriteFile(string(path), text, 0600)
}

type agent struct {
	node  string
	state struct {
		sync.RWMutex
		rules map[string]bool
	}
}

func (a *agent) Checkpoint(to exporter) error {
	a.state.RLock()
	defer a.state.RUnlock()
	lab.Root()
	return to.Export(a.state.rules)
}

func (a *agent) Upsert(peer string, allow bool) {
	a.state.Lock()
	defer a.state.Unlock()
	a.state.rules[peer] = allow
}

func (a *agent) Allows(peer string) bool {
	a.state.RLock()
	defer a.state.RUnlock()
	return a.state.rules[peer]
}

func (a *agent) heartbeat(report func(node string, rules int) error) {
	a.state.RLock()
	count := len(a.state.rules)
	a.state.RUnlock()
	for wait := 2 * time.Second; report(a.node, count) != nil; wait *= 2 {
		time.Sleep(wait)
	}
}

func main() {
	dir, err := ioutil.TempDir("", "policy")
	if err != nil {
		log.Fatal(err)
	}
	fifo := filepath.Join(dir, "checkpoint")
	if err := syscall.Mkfifo(fifo, 0600); err != nil {
		log.Fatal(err)
	}
	a := &agent{node: "worker-3"}
	a.state.rules = map[string]bool{"frontend": true}
	go a.heartbeat(func(string, int) error { return syscall.ECONNREFUSED })
	go a.Checkpoint(fileExporter(fifo))
	lab.Settle()
	go a.Upsert("billing", false)
	go a.Upsert("reports", true)
	lab.Settle()
	os.RemoveAll(dir)
	for i := 0; i < 8; i++ {
		go a.Allows("frontend")
	}
	lab.Run("lock-contention")
}
