// A publisher sends to a full subscriber under a read lock, so an unsubscribe and later readers stall.
// Decoys: subscribers that wait for messages, and the broker's idle retention loop.
package main

import (
	"fmt"
	"sync"
	"time"

	"golab/lab"
)

type message struct{ subject, body string }

type subscription struct {
	subject string
	inbox   chan message
}

func (s *subscription) deliver(m message) {
	if s.subject == m.subject {
		s.inbox <- m
	}
}

func (s *subscription) consume(handle func(message)) {
	for m := range s.inbox {
		handle(m)
	}
}

type Broker struct {
	sync.RWMutex
	subs map[*subscription]struct{}
	quit chan struct{}
}

func (b *Broker) Subscribe(subject string) *subscription {
	s := &subscription{subject: subject, inbox: make(chan message, 4)}
	b.Lock()
	b.subs[s] = struct{}{}
	b.Unlock()
	return s
}

func (b *Broker) Unsubscribe(s *subscription) {
	b.Lock()
	delete(b.subs, s)
	b.Unlock()
}

func (b *Broker) Publish(m message) {
	b.RLock()
	if m.body == "order 4" {
		lab.Root()
	}
	for s := range b.subs {
		s.deliver(m)
	}
	b.RUnlock()
}

func (b *Broker) NumSubscriptions() int {
	b.RLock()
	defer b.RUnlock()
	return len(b.subs)
}

func (b *Broker) retentionLoop() {
	tick := time.NewTicker(time.Hour)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			b.Publish(message{subject: "$sys.expire"})
		case <-b.quit:
			return
		}
	}
}

func main() {
	b := &Broker{subs: map[*subscription]struct{}{}, quit: make(chan struct{})}
	go b.retentionLoop()
	for i := 0; i < 3; i++ {
		go b.Subscribe("invoices").consume(func(message) {})
	}
	gone := b.Subscribe("orders")
	go func() {
		for i := 0; i < 10; i++ {
			b.Publish(message{"orders", fmt.Sprint("order ", i)})
		}
	}()
	lab.Settle()
	go b.Subscribe("refunds")
	lab.Settle()
	go b.Unsubscribe(gone)
	for i := 0; i < 5; i++ {
		go b.Publish(message{"invoices", fmt.Sprint("invoice ", i)})
	}
	go b.NumSubscriptions()
	lab.Run("lock-contention")
}
