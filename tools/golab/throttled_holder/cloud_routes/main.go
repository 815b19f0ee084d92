// Routes are written under an embedded mutex through an HTTP transport that is out of tokens.
// Decoy: lock-free calls on the same object wait in the same transport, and started earlier.
package main

import (
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

type bucket struct {
	mu       sync.Mutex
	next     time.Time
	interval time.Duration
}

func (b *bucket) reserve() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := time.Now(); b.next.Before(now) {
		b.next = now
	}
	delay := time.Until(b.next)
	b.next = b.next.Add(b.interval)
	return delay
}

func (b *bucket) Accept() { time.Sleep(b.reserve()) }

type quotaTransport struct {
	quota interface{ Accept() }
	base  http.RoundTripper
}

func (t *quotaTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.quota.Accept()
	return t.base.RoundTrip(req)
}

type Cloud struct {
	endpoint string
	client   *http.Client
	sync.Mutex
	routes map[string]string
}

func (c *Cloud) call(path string) error {
	resp, err := c.client.Get(c.endpoint + path)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (c *Cloud) InstanceExists(node string) bool { return c.call("/instances/"+node) == nil }

func (c *Cloud) CreateRoute(node, cidr string) error {
	c.Lock()
	defer c.Unlock()
	lab.Root()
	if err := c.call("/routes/" + node); err != nil {
		return err
	}
	c.routes[node] = cidr
	return nil
}

func (c *Cloud) ForgetRoute(node string) {
	c.Lock()
	defer c.Unlock()
	delete(c.routes, node)
}

func main() {
	transport := &quotaTransport{&bucket{interval: 5 * time.Minute}, &http.Transport{}}
	cloud := &Cloud{endpoint: "http://" + lab.Serve(200), routes: map[string]string{}}
	cloud.client = &http.Client{Transport: transport}
	for _, node := range []string{"a", "b", "c"} {
		go cloud.InstanceExists(node)
	}
	lab.Settle()
	for _, node := range []string{"d", "e", "f"} {
		go cloud.CreateRoute(node, "10.4.0.0/24")
	}
	go cloud.ForgetRoute("a")
	lab.Run("throttled-lock")
}
