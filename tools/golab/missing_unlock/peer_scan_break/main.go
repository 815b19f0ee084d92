// A scan breaks out of its loop with one member's read lock held, and its goroutine ends.
// Decoys: that member's stream waits on the network unlocked; another dials under its own lock.
package main

import (
	"io"
	"io/ioutil"
	"net"
	"sync"
	"time"

	"golab/lab"
)

type member struct {
	addr    string
	mu      sync.RWMutex
	conn    net.Conn
	learner bool
	match   uint64
}

func (m *member) connect() (net.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	conn, err := net.DialTimeout("tcp", m.addr, time.Second)
	if err == nil && !m.learner {
		_, err = io.ReadFull(conn, make([]byte, 8))
	}
	m.conn = conn
	return conn, err
}

func (m *member) stream() {
	if conn, err := m.connect(); err == nil {
		io.Copy(ioutil.Discard, conn)
	}
}

func (m *member) Ack(index uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index > m.match {
		m.match = index
	}
}

func (m *member) Progress() uint64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.match
}

func firstLearner(members []*member) (addr string) {
	for _, m := range members {
		m.mu.RLock()
		if m.learner {
			addr = m.addr
			break
		}
		m.mu.RUnlock()
	}
	return addr
}

func main() {
	members := []*member{{addr: lab.Serve(0), learner: true}, {addr: lab.Serve(0)}}
	for _, m := range members {
		go m.stream()
	}
	lab.Settle()
	go firstLearner(members)
	lab.Settle()
	go members[0].Ack(41)
	go members[0].Ack(42)
	lab.Settle()
	for i := 0; i < 4; i++ {
		go members[0].Progress()
	}
	lab.Run("lock-contention")
}
