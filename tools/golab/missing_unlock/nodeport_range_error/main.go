// A reservation returns on an out-of-range port without unlocking, and its goroutine ends.
// Decoys: the allocator's repair loop between passes, and a service that waits for its load balancer.
package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"golab/lab"
)

var errTaken = errors.New("port is already allocated")

type PortAllocator struct {
	lock      sync.Mutex
	low, high int
	used      map[int]string
}

func (a *PortAllocator) Reserve(port int, owner string) error {
	a.lock.Lock()
	if _, ok := a.used[port]; ok {
		a.lock.Unlock()
		return errTaken
	}
	if port < a.low || port > a.high {
		return fmt.Errorf("port %d is not in %d-%d", port, a.low, a.high)
	}
	a.used[port] = owner
	a.lock.Unlock()
	return nil
}

func (a *PortAllocator) Release(port int) {
	a.lock.Lock()
	defer a.lock.Unlock()
	delete(a.used, port)
}

func (a *PortAllocator) RunRepair(stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(3 * time.Hour):
			a.Release(0)
		}
	}
}

type serviceRegistry struct {
	ports       *PortAllocator
	provisioned chan string
}

func (r *serviceRegistry) Create(name string, port int) error {
	if err := r.ports.Reserve(port, name); err != nil {
		return fmt.Errorf("create %s: %v", name, err)
	}
	fmt.Println(name, "is at", <-r.provisioned)
	return nil
}

func (r *serviceRegistry) Delete(port int) { r.ports.Release(port) }

func main() {
	ports := &PortAllocator{low: 30000, high: 32767, used: map[int]string{}}
	r := &serviceRegistry{ports: ports, provisioned: make(chan string)}
	go ports.RunRepair(make(chan struct{}))
	go r.Create("ingress", 30080)
	lab.Settle()
	go r.Create("typo", 3008)
	lab.Settle()
	for i := 0; i < 4; i++ {
		go r.Create(fmt.Sprint("svc-", i), 31000+i)
	}
	go r.Delete(30080)
	lab.Run("lock-contention")
}
