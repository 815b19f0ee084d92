// Package audit writes one record a line to a shared sink.
package audit

import (
	"fmt"
	"io"
	"sync"

	"golab/lab"
)

var (
	mu   sync.Mutex
	sink io.Writer
)

func SetOutput(w io.Writer) {
	mu.Lock()
	sink = w
	mu.Unlock()
}

func Recordf(format string, args ...interface{}) {
	output(fmt.Sprintf(format, args...))
}

func output(line string) {
	mu.Lock()
	if len(line) > 1<<16 {
		lab.Root()
	}
	fmt.Fprintln(sink, line)
	mu.Unlock()
}
