// An address allocator takes a file lock under its mutex, and the file is locked elsewhere.
// Decoys: the allocator's sweeper sleeps between passes, and a log rotator is also in flock.
package main

import (
	"io/ioutil"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"syscall"
	"time"

	"golab/lab"
)

type diskStore struct{ file *os.File }

func (s *diskStore) acquire() error { return syscall.Flock(int(s.file.Fd()), syscall.LOCK_EX) }
func (s *diskStore) release() error { return syscall.Flock(int(s.file.Fd()), syscall.LOCK_UN) }

type leaseTable struct {
	sync.Mutex
	owners map[string]time.Time
}

type allocator struct {
	store  *diskStore
	leases *leaseTable
}

func (a *allocator) handleAdd(w http.ResponseWriter, r *http.Request) {
	a.leases.Lock()
	defer a.leases.Unlock()
	lab.Root()
	if err := a.store.acquire(); err != nil {
		panic(err)
	}
	defer a.store.release()
	a.leases.owners[r.FormValue("pod")] = time.Now()
}

func (a *allocator) handleDel(w http.ResponseWriter, r *http.Request) {
	a.leases.Lock()
	delete(a.leases.owners, r.FormValue("pod"))
	a.leases.Unlock()
}

func (a *allocator) sweep() {
	for {
		a.leases.Lock()
		for pod, since := range a.leases.owners {
			if time.Since(since) > time.Hour {
				delete(a.leases.owners, pod)
			}
		}
		a.leases.Unlock()
		time.Sleep(10 * time.Minute)
	}
}

func rotateLogs(store *diskStore) {
	if store.acquire() == nil {
		store.file.Truncate(0)
		store.release()
	}
}

// lockedStore opens a file that a stale descriptor has locked.
func lockedStore() *diskStore {
	file, _ := ioutil.TempFile("", "ipam")
	defer os.Remove(file.Name())
	stale, _ := syscall.Open(file.Name(), syscall.O_RDWR, 0)
	syscall.Flock(stale, syscall.LOCK_EX)
	return &diskStore{file}
}

func main() {
	ipam := &allocator{lockedStore(), &leaseTable{owners: map[string]time.Time{}}}
	mux := http.NewServeMux()
	mux.HandleFunc("/add", ipam.handleAdd)
	mux.HandleFunc("/del", ipam.handleDel)
	go ipam.sweep()
	go rotateLogs(lockedStore())
	for _, target := range []string{"/add?pod=a", "/del?pod=b", "/del?pod=c", "/del?pod=d"} {
		lab.Settle()
		go mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", target, nil))
	}
	lab.Run("lock-contention")
}
