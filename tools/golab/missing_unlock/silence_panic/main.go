// A handler panics under a read lock and the server recovers; a later writer and the readers behind it wait.
// Decoys: a long poll served by the same API, and its idle maintenance loop.
package main

import (
	"fmt"
	"io/ioutil"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type silence struct{ comment string }

type API struct {
	mtx      sync.RWMutex
	silences map[string]*silence
	changed  chan struct{}
}

func (api *API) get(w http.ResponseWriter, r *http.Request) {
	api.mtx.RLock()
	comment := api.silences[r.FormValue("id")].comment
	api.mtx.RUnlock()
	fmt.Fprintln(w, comment)
}

func (api *API) set(w http.ResponseWriter, r *http.Request) {
	api.mtx.Lock()
	api.silences[r.FormValue("id")] = &silence{comment: r.FormValue("comment")}
	api.mtx.Unlock()
	w.WriteHeader(http.StatusCreated)
}

func (api *API) poll(w http.ResponseWriter, r *http.Request) {
	select {
	case <-api.changed:
		w.WriteHeader(http.StatusNoContent)
	case <-r.Context().Done():
	}
}

func (api *API) maintenance() {
	for range time.Tick(15 * time.Minute) {
		api.mtx.Lock()
		delete(api.silences, "")
		api.mtx.Unlock()
	}
}

func visit(url string) {
	if resp, err := http.Post(url, "text/plain", nil); err == nil {
		resp.Body.Close()
	}
}

func main() {
	api := &API{silences: map[string]*silence{"1": {"upgrade"}}, changed: make(chan struct{})}
	go api.maintenance()
	mux := http.NewServeMux()
	mux.HandleFunc("/get", api.get)
	mux.HandleFunc("/set", api.set)
	mux.HandleFunc("/poll", api.poll)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := &http.Server{Handler: mux, ErrorLog: log.New(ioutil.Discard, "", 0)}
	go server.Serve(listener)
	base := "http://" + listener.Addr().String()
	go visit(base + "/poll")
	visit(base + "/get?id=7")
	go visit(base + "/set?id=2&comment=drain")
	lab.Settle()
	for i := 0; i < 4; i++ {
		go visit(base + "/get?id=1")
	}
	lab.Run("lock-contention")
}
