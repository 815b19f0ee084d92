// A record is written under a package lock to a full pipe; a login logs under the session lock, and lookups queue.
// Decoys: a copier that waits on another pipe, and the session table's idle expiry loop.
package main

import (
	"io"
	"io/ioutil"
	"os"
	"strings"
	"sync"
	"time"

	"golab/lab"
	"golab/slow_holder/audit_pipe/audit"
)

type sessionTable struct {
	mu     sync.RWMutex
	byUser map[string]time.Time
}

func (t *sessionTable) Login(user string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lab.Holder()
	t.byUser[user] = time.Now()
	audit.Recordf("login user=%s", user)
}

func (t *sessionTable) Valid(user string) bool {
	t.mu.RLock()
	_, ok := t.byUser[user]
	t.mu.RUnlock()
	return ok
}

func (t *sessionTable) expireLoop() {
	for {
		time.Sleep(15 * time.Minute)
		t.mu.Lock()
		t.byUser = map[string]time.Time{}
		t.mu.Unlock()
	}
}

func putPolicy(body string) { audit.Recordf("policy body=%s", body) }

func healthz(peer string) { audit.Recordf("probe from=%s", peer) }

func forwardPluginOutput(r io.Reader) { io.Copy(ioutil.Discard, r) }

func pipe() (*os.File, *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	return r, w
}

func main() {
	collector, sink := pipe()
	defer collector.Close()
	pluginOut, plugin := pipe()
	defer plugin.Close()
	audit.SetOutput(sink)
	sessions := &sessionTable{byUser: map[string]time.Time{}}
	go sessions.expireLoop()
	go forwardPluginOutput(pluginOut)
	go putPolicy(strings.Repeat("allow;", 1<<18))
	lab.Settle()
	go healthz("balancer-1")
	go sessions.Login("deploy")
	go healthz("balancer-2")
	lab.Settle()
	for i := 0; i < 7; i++ {
		go sessions.Valid("ci")
	}
	lab.Run("lock-contention")
}
