// An event is sent under a read lock to a subscriber that stopped reading; a writer and readers queue.
// Decoys: subscribers that wait for events, and a second exchange that is idle.
package main

import (
	"strings"
	"sync"
	"time"

	"golab/lab"
)

type Envelope struct{ Topic, ID string }

type subscription struct {
	prefix string
	events chan Envelope
}

type Exchange struct {
	subsMu sync.RWMutex
	subs   []*subscription
	inbox  chan Envelope
}

func NewExchange() *Exchange {
	e := &Exchange{inbox: make(chan Envelope, 64)}
	go e.run()
	return e
}

func (e *Exchange) run() {
	for ev := range e.inbox {
		e.distribute(ev)
	}
}

func (e *Exchange) distribute(ev Envelope) {
	e.subsMu.RLock()
	defer e.subsMu.RUnlock()
	if ev.ID == "c3" {
		lab.Root()
	}
	for _, s := range e.subs {
		if strings.HasPrefix(ev.Topic, s.prefix) {
			s.events <- ev
		}
	}
}

func (e *Exchange) Subscribe(prefix string) <-chan Envelope {
	s := &subscription{prefix: prefix, events: make(chan Envelope, 2)}
	e.subsMu.Lock()
	e.subs = append(e.subs, s)
	e.subsMu.Unlock()
	return s.events
}

func (e *Exchange) Subscribers() int {
	e.subsMu.RLock()
	defer e.subsMu.RUnlock()
	return len(e.subs)
}

func streamEvents(e *Exchange, prefix string) {
	for range e.Subscribe(prefix) {
	}
}

func reportGauges(e *Exchange) {
	for range time.Tick(5 * time.Second) {
		e.Subscribers()
	}
}

func main() {
	tasks, images := NewExchange(), NewExchange()
	go streamEvents(images, "/images")
	go streamEvents(tasks, "/tasks/oom")
	go streamEvents(tasks, "/tasks")
	tasks.Subscribe("/tasks/exit")
	lab.Settle()
	for _, id := range []string{"c1", "c2", "c3", "c4"} {
		tasks.inbox <- Envelope{"/tasks/exit", id}
	}
	lab.Settle()
	for i := 0; i < 3; i++ {
		go streamEvents(tasks, "/tasks/start")
	}
	go reportGauges(tasks)
	lab.Run("lock-contention")
}
