// A push takes a read lock twice and an update arrives in between; the update and all later readers wait.
// Decoys: connected proxies that wait for a push, and the idle debouncer.
package main

import (
	"sort"
	"sync"
	"time"

	"golab/lab"
)

type Registry struct {
	mutex     sync.RWMutex
	endpoints map[string][]string
}

func (r *Registry) Endpoints(host string) []string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.endpoints[host]
}

func (r *Registry) Clusters() map[string]int {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	lab.Holder()
	var hosts []string
	for host := range r.endpoints {
		hosts = append(hosts, host)
	}
	sort.Strings(hosts)
	time.Sleep(time.Second)
	sizes := map[string]int{}
	for _, host := range hosts {
		sizes[host] = len(r.Endpoints(host))
	}
	return sizes
}

func (r *Registry) Update(host string, addrs ...string) {
	r.mutex.Lock()
	r.endpoints[host] = addrs
	r.mutex.Unlock()
}

type discoveryServer struct {
	registry *Registry
	proxies  []chan string
}

func (s *discoveryServer) stream(pushes <-chan string) {
	for kind := range pushes {
		if kind == "cds" {
			s.registry.Clusters()
		} else {
			s.registry.Endpoints("reviews")
		}
	}
}

func (s *discoveryServer) debounce(changes <-chan struct{}) {
	var quiet <-chan time.Time
	for {
		select {
		case <-changes:
			quiet = time.After(100 * time.Millisecond)
		case <-quiet:
			for _, p := range s.proxies {
				p <- "eds"
			}
		}
	}
}

func main() {
	s := &discoveryServer{registry: &Registry{endpoints: map[string][]string{}}}
	s.registry.Update("reviews", "reviews-0")
	for i := 0; i < 8; i++ {
		s.proxies = append(s.proxies, make(chan string))
		go s.stream(s.proxies[i])
	}
	go s.debounce(make(chan struct{}))
	s.proxies[3] <- "cds"
	lab.Settle()
	go s.registry.Update("reviews", "reviews-0", "reviews-1")
	lab.Settle()
	for _, p := range s.proxies[4:] {
		p <- "eds"
	}
	lab.Run("deadlock")
}
