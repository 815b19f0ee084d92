// API discovery runs inside a sync.Once against a server that never answers; every reconciler queues.
// Decoys: a watch that hangs on the same server, and idle workers of a controller that needs no mapping.
package main

import (
	"encoding/json"
	"net/http"
	"sync"

	"golab/lab"
)

type restClient struct{ host string }

func (c *restClient) get(path string, into interface{}) error {
	resp, err := http.Get("http://" + c.host + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(into)
}

type lazyMapper struct {
	client    *restClient
	initOnce  sync.Once
	resources map[string]string
	err       error
}

func (m *lazyMapper) init() error {
	m.initOnce.Do(func() {
		lab.Root()
		m.err = m.client.get("/apis", &m.resources)
	})
	return m.err
}

func (m *lazyMapper) ResourceFor(kind string) (string, error) {
	if err := m.init(); err != nil {
		return "", err
	}
	return m.resources[kind], nil
}

func (m *lazyMapper) Knows(kind string) bool {
	return m.init() == nil && m.resources[kind] != ""
}

type controller struct {
	queue     chan string
	reconcile func(string)
}

func start(workers int, reconcile func(string)) *controller {
	c := &controller{queue: make(chan string, 16), reconcile: reconcile}
	for i := 0; i < workers; i++ {
		go c.worker()
	}
	return c
}

func (c *controller) worker() {
	for key := range c.queue {
		c.reconcile(key)
	}
}

func watchPods(c *restClient) {
	var event struct{ Type string }
	for c.get("/api/v1/pods?watch=1", &event) == nil {
	}
}

func main() {
	client := &restClient{host: lab.Serve(0)}
	mapper := &lazyMapper{client: client}
	go watchPods(client)
	owners := start(3, func(kind string) { mapper.ResourceFor(kind) })
	quotas := start(2, func(kind string) { mapper.Knows(kind) })
	start(2, func(string) {})
	for _, kind := range []string{"Job", "Deployment", "Service"} {
		owners.queue <- kind
		quotas.queue <- kind
	}
	lab.Run("lock-contention")
}
