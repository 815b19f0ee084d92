// Healthy: a dispatcher waits for minutes to send to a semaphore, while its one long job is running.
package main

import (
	"time"

	"golab/lab"
)

type Compactor struct{ slots chan struct{} }

func (c *Compactor) dispatch() {
	for {
		c.slots <- struct{}{}
		go c.compact()
	}
}

func (c *Compactor) compact() {
	for step := 0; step < 600; step++ {
		time.Sleep(time.Second)
	}
	<-c.slots
}

func main() {
	go (&Compactor{slots: make(chan struct{}, 1)}).dispatch()
	lab.Settle()
	lab.Run("")
}
