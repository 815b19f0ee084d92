// A pool dials under its lock, and the server never sends its greeting.
// Decoys: a borrowed connection is in the same read, and a replica's pool backs off unlocked.
package main

import (
	"bufio"
	"fmt"
	"net"
	"sync"
	"time"

	"golab/lab"
)

type session struct {
	net.Conn
	replies *bufio.Reader
}

func (s *session) roundTrip(command string) error {
	fmt.Fprintln(s, command)
	_, err := s.replies.ReadString('\n')
	return err
}

func open(addr string) *session {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		panic(err)
	}
	return &session{conn, bufio.NewReader(conn)}
}

type connPool struct {
	connect func() (*session, error)
	idle    []*session
	lock    sync.Mutex
}

func (p *connPool) acquire() (*session, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if n := len(p.idle); n > 0 {
		s := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return s, nil
	}
	return p.connect()
}

func (p *connPool) release(s *session) {
	p.lock.Lock()
	p.idle = append(p.idle, s)
	p.lock.Unlock()
}

func (p *connPool) Exec(command string) error {
	for attempt := 1; ; attempt++ {
		s, err := p.acquire()
		if err != nil {
			retryPause(attempt)
			continue
		}
		err = s.roundTrip(command)
		p.release(s)
		return err
	}
}

func retryPause(attempt int) { time.Sleep(time.Duration(attempt) * 11 * time.Second) }

func main() {
	addr := lab.Serve(0)
	primary := &connPool{idle: []*session{open(addr)}}
	primary.connect = func() (*session, error) {
		lab.Root()
		s := open(addr)
		return s, s.roundTrip("HELLO")
	}
	replica := &connPool{connect: func() (*session, error) { return nil, fmt.Errorf("no replica") }}
	go replica.Exec("GET leader")
	go primary.Exec("BLPOP jobs 0")
	lab.Settle()
	for i := 0; i < 7; i++ {
		go primary.Exec("GET leader")
	}
	lab.Run("lock-contention")
}
