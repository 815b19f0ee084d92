// Initialisation under sync.Once keeps retrying, and every caller waits for it.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

var setup sync.Once

func connectWithRetry() {
	lab.Root()
	for delay := time.Second; ; delay *= 2 {
		time.Sleep(delay)
	}
}

func query() { setup.Do(connectWithRetry) }

func main() {
	for i := 0; i < 4; i++ {
		go query()
	}
	lab.Settle()
	lab.Run("throttled-lock")
}
