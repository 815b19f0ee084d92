// The first login fetches the issuer's metadata inside a Once, with no timeout, and later ones wait.
// Decoys: a usage report that hangs on the same server, and the authenticator's session sweeper.
package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"golab/lab"
)

type metadata struct {
	KeysURL   string `json:"jwks_uri"`
	LogoutURL string `json:"end_session_endpoint"`
}

type Authenticator struct {
	issuer   string
	client   *http.Client
	sessions sync.Map

	setup    sync.Once
	meta     metadata
	setupErr error
}

func (a *Authenticator) provider() (*metadata, error) {
	a.setup.Do(func() {
		lab.Root()
		a.setupErr = getJSON(a.client, a.issuer+"/.well-known/openid-configuration", &a.meta)
	})
	return &a.meta, a.setupErr
}

func getJSON(client *http.Client, url string, into interface{}) error {
	resp, err := client.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(into)
}

func (a *Authenticator) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := a.provider(); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a *Authenticator) handleLogout(w http.ResponseWriter, r *http.Request) {
	if meta, err := a.provider(); err == nil {
		http.Redirect(w, r, meta.LogoutURL, http.StatusFound)
	}
}

func (a *Authenticator) sweepSessions() {
	for now := range time.Tick(time.Minute) {
		a.sessions.Range(func(id, expiry interface{}) bool {
			if now.After(expiry.(time.Time)) {
				a.sessions.Delete(id)
			}
			return true
		})
	}
}

func reportUsage(url string) {
	var reply struct{ Latest string }
	getJSON(http.DefaultClient, url+"/usage", &reply)
}

func main() {
	upstream := "http://" + lab.Serve(0)
	auth := &Authenticator{issuer: upstream, client: &http.Client{}}
	go auth.sweepSessions()
	go reportUsage(upstream)
	mux := http.NewServeMux()
	mux.Handle("/api/", auth.Wrap(http.NotFoundHandler()))
	mux.HandleFunc("/logout", auth.handleLogout)
	front := httptest.NewServer(mux)
	browser := &http.Client{Timeout: 5 * time.Second}
	for _, path := range []string{"/api/apps", "/api/apps", "/logout", "/api/me", "/api/repos", "/logout"} {
		go browser.Get(front.URL + path)
		lab.Settle()
	}
	lab.Run("lock-contention")
}
