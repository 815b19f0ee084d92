// A cache is regenerated under its mutex, and the SDK's handler list delays each refused attempt.
// Decoy: another region's cache, of the same type, is in the same delay and has no waiters.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type request struct {
	url      string
	status   int
	attempts int
	handlers []func(*request)
}

func (r *request) Send() bool {
	for r.status != http.StatusOK && r.attempts < 10 {
		for _, handle := range r.handlers {
			handle(r)
		}
	}
	return r.status == http.StatusOK
}

var sendHandler = func(r *request) {
	r.attempts++
	if resp, err := http.Get(r.url); err == nil {
		r.status = resp.StatusCode
		resp.Body.Close()
	}
}

var afterSendHandler = func(r *request) {
	if r.status != http.StatusOK {
		time.Sleep(7 * time.Second << uint(r.attempts))
	}
}

type groupCache struct {
	endpoint string
	sizes    map[string]int
	mutex    sync.Mutex
}

func (c *groupCache) describe(page string) bool {
	r := &request{url: c.endpoint + page, handlers: []func(*request){sendHandler, afterSendHandler}}
	return r.Send()
}

func (c *groupCache) Regenerate(started func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	started()
	if c.describe("/groups") {
		c.sizes = map[string]int{"workers": 3}
	}
}

func (c *groupCache) TargetSize(group string) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.sizes[group]
}

func (c *groupCache) Unregister(group string) {
	c.mutex.Lock()
	delete(c.sizes, group)
	c.mutex.Unlock()
}

func main() {
	api := "http://" + lab.Serve(503)
	east, west := &groupCache{endpoint: api + "/east"}, &groupCache{endpoint: api + "/west"}
	go west.Regenerate(func() {})
	go east.Regenerate(lab.Root)
	lab.Settle()
	for _, group := range []string{"workers", "ingress", "batch", "gpu"} {
		go east.TargetSize(group)
	}
	go east.Unregister("spot")
	lab.Run("throttled-lock")
}
