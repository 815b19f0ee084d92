// A bulk transfer blocks in a socket write under the connection's write lock, as the peer reads nothing.
// Decoys: the read loops of this and of another connection, and the other connection's keepalive.
package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"io/ioutil"
	"net"
	"sync"
	"time"

	"golab/lab"
)

const (
	framePing = iota
	frameData
	frameAck
)

type session struct {
	conn    net.Conn
	writeMu *sync.Mutex
	bw      *bufio.Writer
}

func dial(addr string) *session {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		panic(err)
	}
	s := &session{conn: conn, writeMu: new(sync.Mutex), bw: bufio.NewWriter(conn)}
	go s.recvLoop()
	go s.keepalive()
	return s
}

func (s *session) recvLoop() {
	var header [5]byte
	for {
		if _, err := io.ReadFull(s.conn, header[:]); err != nil {
			return
		}
		io.CopyN(ioutil.Discard, s.conn, int64(binary.BigEndian.Uint32(header[1:])))
	}
}

func (s *session) keepalive() {
	for {
		time.Sleep(25 * time.Second)
		if s.writeControl(framePing) != nil {
			return
		}
	}
}

func (s *session) writeControl(kind byte) error {
	s.writeMu.Lock()
	err := encodeFrame(s.bw, kind, nil)
	s.writeMu.Unlock()
	return err
}

func (s *session) Close() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.bw.Flush()
	return s.conn.Close()
}

func encodeFrame(w *bufio.Writer, kind byte, payload []byte) error {
	header := [5]byte{kind}
	binary.BigEndian.PutUint32(header[1:], uint32(len(payload)))
	w.Write(header[:])
	w.Write(payload)
	return w.Flush()
}

type stream struct {
	id      int
	session *session
}

func (st *stream) Write(p []byte) (int, error) {
	st.session.writeMu.Lock()
	defer st.session.writeMu.Unlock()
	lab.Root()
	if err := encodeFrame(st.session.bw, frameData, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func shipSegment(w io.Writer, size int) { w.Write(make([]byte, size)) }

func main() {
	dial(lab.Serve(0))
	replica := dial(lab.Serve(0))
	go shipSegment(&stream{id: 1, session: replica}, 48<<20)
	lab.Settle()
	go replica.writeControl(frameAck)
	go replica.writeControl(frameAck)
	time.AfterFunc(30*time.Second, func() { replica.Close() })
	lab.Run("lock-contention")
}
