// A poller never closes its response bodies, so each poll leaves a connection's two goroutines.
package main

import (
	"bufio"
	"net"
	"net/http"
	"time"

	"golab/lab"
)

var open []net.Conn

// serve answers without a goroutine per connection, as a server in another process would.
func serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		http.ReadRequest(bufio.NewReader(conn))
		conn.Write([]byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"))
		open = append(open, conn)
	}
}

func poll(url string) {
	for range time.Tick(440 * time.Millisecond) {
		http.Get(url)
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go serve(listener)
	go poll("http://" + listener.Addr().String())
	lab.Run("goroutine-leak")
}
