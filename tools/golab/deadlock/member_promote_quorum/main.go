// Promoting a member calls a check that read-locks the cluster the caller has already write-locked.
// Decoys: the idle writers of the peer streams, and a snapshot sender that holds its own lock.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

type member struct {
	id      uint64
	learner bool
}

type Cluster struct {
	id      string
	lock    sync.RWMutex
	members map[uint64]*member
}

func (c *Cluster) Voters() (ids []uint64) {
	c.lock.RLock()
	defer c.lock.RUnlock()
	for id, m := range c.members {
		if !m.learner {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *Cluster) IsMember(id uint64) bool {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.members[id] != nil
}

func (c *Cluster) AddLearner(id uint64) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.members[id] = &member{id: id, learner: true}
}

func (c *Cluster) Promote(id uint64) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	lab.Holder()
	if !hasRoomForVoter(c) {
		return errors.New("too many voters")
	}
	c.members[id].learner = false
	return nil
}

func hasRoomForVoter(c *Cluster) bool { return len(c.Voters()) < 7 }

type peer struct {
	mu    sync.Mutex
	queue chan []byte
	acked chan struct{}
	sent  int
}

func (p *peer) streamWriter() {
	for frame := range p.queue {
		p.sent += len(frame)
	}
}

func (p *peer) sendSnapshot(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue <- data
	<-p.acked
}

func applyLoop(c *Cluster, promotions <-chan uint64) {
	for id := range promotions {
		c.Promote(id)
	}
}

func main() {
	c := &Cluster{id: "main", members: map[uint64]*member{1: {id: 1}, 2: {id: 2}}}
	c.AddLearner(3)
	var last *peer
	for i := 0; i < 2; i++ {
		last = &peer{queue: make(chan []byte), acked: make(chan struct{})}
		go last.streamWriter()
	}
	go last.sendSnapshot(make([]byte, 512))
	promotions := make(chan uint64)
	go applyLoop(c, promotions)
	promotions <- 3
	lab.Settle()
	for i := uint64(0); i < 4; i++ {
		go c.IsMember(i)
	}
	go c.AddLearner(4)
	time.AfterFunc(20*time.Second, func() { c.Voters() })
	lab.Run("deadlock")
}
