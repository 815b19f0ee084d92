// The holder entered by Flush and the waiters by Append. Decoy: the journal's idle loop.
package main

import (
	"bufio"
	"fmt"
	"net"
	"sync"

	"golab/lab"
)

type Journal struct {
	lines []string
	sync.Mutex
	sink    net.Conn
	rotate  chan string
	flushes int
}

func (j *Journal) Append(line string) {
	j.Lock()
	j.lines = append(j.lines, line)
	j.Unlock()
}

func (j *Journal) Flush() {
	j.Lock()
	lab.Root()
	fmt.Fprintln(j.sink, j.lines)
	bufio.NewReader(j.sink).ReadString('\n')
	j.flushes++
	j.Unlock()
}

func (j *Journal) watchRotation() {
	for name := range j.rotate {
		j.Append(name)
	}
}

func main() {
	sink, _ := net.Dial("tcp", lab.Serve(0))
	journal := &Journal{sink: sink, rotate: make(chan string)}
	go journal.watchRotation()
	go journal.Flush()
	lab.Settle()
	for i := 0; i < 6; i++ {
		go journal.Append("entry")
	}
	lab.Run("lock-contention")
}
