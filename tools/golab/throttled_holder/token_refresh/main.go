// A token is renewed under its mutex, with retries. Decoy: a second source that retries unheard.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type TokenSource struct {
	mu    sync.Mutex
	url   string
	token string
}

func (s *TokenSource) Token(watched bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if watched {
		lab.Root()
	}
	if s.token == "" {
		s.token = getWithBackoff(s.url)
	}
	return s.token
}

func getWithBackoff(url string) string {
	for {
		if reply, err := http.Get(url); err == nil {
			reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return reply.Status
			}
		}
		time.Sleep(20 * time.Second)
	}
}

func main() {
	url := "http://" + lab.Serve(429)
	other, shared := &TokenSource{url: url}, &TokenSource{url: url}
	go other.Token(false)
	go shared.Token(true)
	lab.Settle()
	for i := 0; i < 4; i++ {
		go shared.Token(true)
	}
	lab.Run("throttled-lock")
}
