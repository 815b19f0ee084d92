// Stop waits for a worker that is sending to a consumer, which has already seen the stop and left.
package main

import (
	"sync"

	"golab/lab"
)

type Tailer struct {
	workers sync.WaitGroup
	lines   chan int
	quit    chan struct{}
}

func (t *Tailer) read() {
	defer t.workers.Done()
	for line := 0; ; line++ {
		t.lines <- line
	}
}

func (t *Tailer) forward() {
	<-t.lines
	<-t.quit
}

func (t *Tailer) Stop() {
	close(t.quit)
	t.workers.Wait()
	close(t.lines)
}

func main() {
	t := &Tailer{lines: make(chan int), quit: make(chan struct{})}
	t.workers.Add(1)
	go t.read()
	go t.forward()
	lab.Settle()
	go t.Stop()
	lab.Settle()
	lab.Run("channel-blocked")
}
