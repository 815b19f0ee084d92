// A task is signalled under its lock, and the shim never answers the multiplexed call.
// Decoys: the task's Wait is in the same call without the lock, and the client's reader is idle.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"sync"

	"golab/lab"
)

type shimClient struct {
	conn    net.Conn
	pending sync.Map
}

func (c *shimClient) receive() {
	for lines := bufio.NewScanner(c.conn); lines.Scan(); {
		if reply, ok := c.pending.Load(lines.Text()); ok {
			reply.(chan error) <- nil
		}
	}
}

func (c *shimClient) Call(method, id string) error {
	key, reply := method+" "+id, make(chan error, 1)
	c.pending.Store(key, reply)
	defer c.pending.Delete(key)
	if _, err := fmt.Fprintln(c.conn, key); err != nil {
		return err
	}
	return <-reply
}

type task struct {
	id     string
	shim   interface{ Call(method, id string) error }
	opLock sync.Mutex
	status string
}

func (t *task) update(change func() (string, error)) error {
	t.opLock.Lock()
	defer t.opLock.Unlock()
	status, err := change()
	if err == nil {
		t.status = status
	}
	return err
}

func (t *task) Kill() error {
	return t.update(func() (string, error) {
		lab.Root()
		return "stopping", t.shim.Call("Kill", t.id)
	})
}

func (t *task) Wait() error {
	err := t.shim.Call("Wait", t.id)
	return t.update(func() (string, error) { return "exited", err })
}

func (t *task) Status() string {
	t.opLock.Lock()
	defer t.opLock.Unlock()
	return t.status
}

func main() {
	conn, err := net.Dial("tcp", lab.Serve(0))
	if err != nil {
		log.Fatal(err)
	}
	client := &shimClient{conn: conn}
	go client.receive()
	web := &task{id: "web", shim: client, status: "running"}
	go web.Wait()
	go web.Kill()
	lab.Settle()
	for i := 0; i < 4; i++ {
		go web.Status()
	}
	lab.Run("lock-contention")
}
