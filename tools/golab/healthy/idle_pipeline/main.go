// Healthy: stages wait for minutes in a receive, a select and a WaitGroup, as no work has come.
package main

import (
	"runtime"
	"sync"

	"golab/lab"
)

type Pipeline struct {
	stages     sync.WaitGroup
	in, parsed chan string
	quit       chan struct{}
}

func (p *Pipeline) parse() {
	defer p.stages.Done()
	for text := range p.in {
		p.parsed <- text
	}
}

func (p *Pipeline) store() {
	defer p.stages.Done()
	for {
		select {
		case <-p.parsed:
		case <-p.quit:
			return
		}
	}
}

func (p *Pipeline) Run() {
	p.stages.Add(2)
	go p.parse()
	go p.store()
	p.stages.Wait()
}

func main() {
	p := &Pipeline{in: make(chan string), parsed: make(chan string), quit: make(chan struct{})}
	go p.Run()
	go func() {
		lab.Run("")
		runtime.KeepAlive(p)
	}()
	select {}
}
