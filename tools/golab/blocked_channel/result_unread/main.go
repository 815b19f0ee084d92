// A probe gives up waiting, and its worker later sends the result on an unbuffered channel.
package main

import (
	"errors"
	"time"

	"golab/lab"
)

func probe(timeout time.Duration) error {
	result := make(chan error)
	go func() {
		time.Sleep(2 * timeout)
		result <- nil
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(timeout):
		return errors.New("timed out")
	}
}

func main() {
	probe(50 * time.Millisecond)
	lab.Settle()
	lab.Run("channel-blocked")
}
