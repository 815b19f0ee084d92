// A leak: each caller times out, and leaves its worker blocked on an unbuffered channel.
package main

import (
	"time"

	"golab/lab"
)

func lookup() {
	answer := make(chan int)
	go func() {
		time.Sleep(20 * time.Millisecond)
		answer <- 1
	}()
	select {
	case <-answer:
	case <-time.After(time.Millisecond):
	}
}

func main() {
	go func() {
		for range time.Tick(300 * time.Millisecond) {
			lookup()
		}
	}()
	lab.Run("goroutine-leak")
}
