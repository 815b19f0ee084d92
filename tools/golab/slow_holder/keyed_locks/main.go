// One lock per key, behind a helper. Decoy: another key's holder, at the same line.
package main

import (
	"fmt"
	"net/http"
	"sync"

	"golab/lab"
)

type keyedMutex struct{ locks map[string]*sync.Mutex }

func (k *keyedMutex) LockKey(key string)   { k.locks[key].Lock() }
func (k *keyedMutex) UnlockKey(key string) { k.locks[key].Unlock() }

type attacher struct {
	nodes *keyedMutex
	url   string
}

func (a *attacher) Attach(node string, watched bool) {
	a.nodes.LockKey(node)
	if watched {
		lab.Root()
	}
	http.Get(a.url)
	a.nodes.UnlockKey(node)
}

func main() {
	first, second := fmt.Sprint("node-", 1), fmt.Sprint("node-", 2)
	nodes := &keyedMutex{map[string]*sync.Mutex{first: {}, second: {}}}
	disks := &attacher{nodes, "http://" + lab.Serve(0)}
	go disks.Attach(second, false)
	go disks.Attach(first, true)
	lab.Settle()
	for i := 0; i < 3; i++ {
		go disks.Attach(first, true)
	}
	lab.Run("lock-contention")
}
