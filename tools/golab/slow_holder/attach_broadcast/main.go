// Output is copied to every attached client under one lock, and a client's pipe has filled up.
// Decoys: the stream's own stdin copier reads a pipe, and its log shipper backs off unlocked.
package main

import (
	"bytes"
	"io"
	"io/ioutil"
	"log"
	"os"
	"sync"
	"time"

	"golab/lab"
)

type fanWriter struct {
	sync.Mutex
	sinks []io.Writer
}

func (f *fanWriter) Add(w io.Writer) {
	f.Lock()
	f.sinks = append(f.sinks, w)
	f.Unlock()
}

func (f *fanWriter) Write(p []byte) (int, error) {
	f.Lock()
	lab.Root()
	kept := f.sinks[:0]
	for _, w := range f.sinks {
		if _, err := w.Write(p); err == nil {
			kept = append(kept, w)
		}
	}
	f.sinks = kept
	f.Unlock()
	return len(p), nil
}

type streams struct {
	output fanWriter
	stdin  io.Writer
}

func (s *streams) copyOutput(from io.Reader) { io.Copy(&s.output, from) }

func (s *streams) Attach(in io.Reader, out io.Writer) {
	s.output.Add(out)
	io.Copy(s.stdin, in)
}

func (s *streams) shipLogs(connect func() (io.Writer, error)) {
	for delay := time.Second; ; delay *= 2 {
		if w, err := connect(); err == nil {
			s.output.Add(w)
			return
		}
		time.Sleep(delay)
	}
}

func pipe() (*os.File, *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		log.Fatal(err)
	}
	return r, w
}

func main() {
	screen, out := pipe()
	defer screen.Close()
	in, keyboard := pipe()
	defer keyboard.Close()
	s := &streams{stdin: ioutil.Discard}
	go s.shipLogs(func() (io.Writer, error) { return nil, io.ErrClosedPipe })
	go s.Attach(in, out)
	lab.Settle()
	go s.copyOutput(bytes.NewReader(make([]byte, 4<<20)))
	lab.Settle()
	go s.copyOutput(bytes.NewBufferString("warning: low memory\n"))
	go s.Attach(in, ioutil.Discard)
	go s.Attach(in, ioutil.Discard)
	lab.Run("lock-contention")
}
