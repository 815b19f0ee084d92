// A handler panics between Lock and Unlock, middleware recovers, and its goroutine ends.
// Decoy: the tracker's publisher copied its totals, unlocked, and is retrying the upload.
package main

import (
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"golab/lab"
)

type usage struct{ pods int }

type quotaTracker struct {
	mu         sync.Mutex
	namespaces map[string]*usage
}

func (t *quotaTracker) charge(namespace string) int {
	t.mu.Lock()
	used := t.namespaces[namespace]
	used.pods++
	pods := used.pods
	t.mu.Unlock()
	return pods
}

func (t *quotaTracker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if t.charge(r.FormValue("namespace")) > 100 {
		w.WriteHeader(http.StatusForbidden)
	}
}

func (t *quotaTracker) publish(url string) {
	total := 0
	t.mu.Lock()
	for _, used := range t.namespaces {
		total += used.pods
	}
	t.mu.Unlock()
	for backoff := time.Second; !upload(url, total); backoff *= 2 {
		time.Sleep(backoff)
	}
}

func upload(url string, total int) bool {
	resp, err := http.Post(url, "text/plain", strings.NewReader(strconv.Itoa(total)))
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func withRecovery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				log.Printf("%s failed: %v", r.URL, cause)
				w.WriteHeader(http.StatusInternalServerError)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

func main() {
	tracker := &quotaTracker{namespaces: map[string]*usage{"default": {}}}
	handler := withRecovery(tracker)
	go tracker.publish("http://" + lab.Serve(502))
	for _, namespace := range []string{"default", "deleted", "default", "default", "default"} {
		lab.Settle()
		request := httptest.NewRequest("POST", "/admit?namespace="+namespace, nil)
		go handler.ServeHTTP(httptest.NewRecorder(), request)
	}
	lab.Run("lock-contention")
}
