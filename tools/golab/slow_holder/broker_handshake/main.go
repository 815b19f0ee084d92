// A client connects to a broker under its lock and reads the greeting with no deadline; producers queue.
// Decoys: the read loop of a connection that is already open, and the client's idle reaper.
package main

import (
	"bufio"
	"net"
	"sync"
	"time"

	"golab/lab"
)

type brokerConn struct {
	conn net.Conn
	in   *bufio.Reader
	used time.Time
}

func (b *brokerConn) negotiate() error {
	if _, err := b.conn.Write([]byte("VERSIONS\n")); err != nil {
		return err
	}
	_, err := b.in.ReadString('\n')
	return err
}

func (b *brokerConn) receive() {
	for {
		if _, err := b.in.ReadString('\n'); err != nil {
			return
		}
	}
}

type Client struct {
	lock    sync.Mutex
	brokers map[string]*brokerConn
	seed    string
}

func (c *Client) connection(addr string) (*brokerConn, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if b, ok := c.brokers[addr]; ok {
		b.used = time.Now()
		return b, nil
	}
	conn, err := net.DialTimeout("tcp", addr, 10*time.Second)
	if err != nil {
		return nil, err
	}
	b := &brokerConn{conn: conn, in: bufio.NewReader(conn)}
	if addr != c.seed {
		lab.Root()
		if err := b.negotiate(); err != nil {
			conn.Close()
			return nil, err
		}
	}
	c.brokers[addr] = b
	go b.receive()
	return b, nil
}

func (c *Client) Produce(leader, record string) error {
	b, err := c.connection(leader)
	if err == nil {
		_, err = b.conn.Write([]byte(record + "\n"))
	}
	return err
}

func (c *Client) reap() {
	for range time.Tick(10 * time.Minute) {
		c.lock.Lock()
		for addr, b := range c.brokers {
			if time.Since(b.used) > time.Hour {
				b.conn.Close()
				delete(c.brokers, addr)
			}
		}
		c.lock.Unlock()
	}
}

func main() {
	seed, frozen := lab.Serve(0), lab.Serve(0)
	c := &Client{brokers: map[string]*brokerConn{}, seed: seed}
	go c.reap()
	c.Produce(seed, "hello")
	for i := 0; i < 9; i++ {
		go c.Produce([]string{frozen, seed, frozen}[i%3], "order")
	}
	lab.Run("lock-contention")
}
