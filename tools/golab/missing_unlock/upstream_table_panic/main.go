// A handler panics between Lock and Unlock of a package-level table; the server drops that connection.
// Decoys: a health prober that retries a failing backend with no lock, and a long poll for changes.
package main

import (
	"io/ioutil"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"golab/lab"
)

type upstream struct {
	url    string
	weight int
}

var (
	upstreamsMu sync.Mutex
	upstreams   = map[string]*upstream{}
	changed     = make(chan string)
)

func handleDrain(w http.ResponseWriter, r *http.Request) {
	upstreamsMu.Lock()
	upstreams[r.FormValue("name")].weight = 0
	upstreamsMu.Unlock()
	w.WriteHeader(http.StatusNoContent)
}

func pickUpstream() (best *upstream) {
	upstreamsMu.Lock()
	defer upstreamsMu.Unlock()
	for _, u := range upstreams {
		if best == nil || u.weight > best.weight {
			best = u
		}
	}
	return best
}

func handleRoute(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, pickUpstream().url, http.StatusTemporaryRedirect)
}

func handleWatch(w http.ResponseWriter, r *http.Request) {
	select {
	case name := <-changed:
		w.Write([]byte(name))
	case <-r.Context().Done():
	}
}

func (u *upstream) probeUntilHealthy() {
	for {
		if resp, err := http.Get(u.url); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return
			}
		}
		time.Sleep(15 * time.Second)
	}
}

func main() {
	blue := &upstream{url: "http://" + lab.Serve(502), weight: 10}
	upstreams["blue"] = blue
	go blue.probeUntilHealthy()
	mux := http.NewServeMux()
	mux.HandleFunc("/", handleRoute)
	mux.HandleFunc("/admin/drain", handleDrain)
	mux.HandleFunc("/admin/watch", handleWatch)
	front := httptest.NewUnstartedServer(mux)
	front.Config.ErrorLog = log.New(ioutil.Discard, "", 0)
	front.Start()
	go http.Get(front.URL + "/admin/watch")
	client := &http.Client{Timeout: 5 * time.Second}
	client.Post(front.URL+"/admin/drain?name=green", "", nil)
	for i := 0; i < 8; i++ {
		go client.Get(front.URL)
	}
	go client.Post(front.URL+"/admin/drain?name=blue", "", nil)
	lab.Run("lock-contention")
}
