// A listener that is called under the lock calls back into the same object.
package main

import (
	"sync"

	"golab/lab"
)

type Bus struct {
	mu        sync.Mutex
	listeners []func(string)
	sent      int
}

func (b *Bus) Subscribe(listener func(string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners = append(b.listeners, listener)
}

func (b *Bus) Publish(topic string) {
	b.mu.Lock()
	lab.Holder()
	for _, listener := range b.listeners {
		listener(topic)
	}
	b.sent++
	b.mu.Unlock()
}

func main() {
	bus := &Bus{}
	bus.Subscribe(func(string) { bus.Subscribe(func(string) {}) })
	go bus.Publish("start")
	lab.Settle()
	go bus.Subscribe(nil)
	lab.Run("deadlock")
}
