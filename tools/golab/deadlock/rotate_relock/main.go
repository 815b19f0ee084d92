// A write rotates its file under the lock, and the rotation takes that lock again. Nobody else waits.
package main

import (
	"sync"

	"golab/lab"
)

type Journal struct {
	mu      sync.Mutex
	written int
	files   []int
}

func (j *Journal) write(size int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	lab.Holder()
	if j.written += size; j.written > 100 {
		j.rotate()
	}
}

func (j *Journal) rotate() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.files, j.written = append(j.files, j.written), 0
}

func main() {
	go new(Journal).write(200)
	lab.Settle()
	lab.Run("deadlock")
}
