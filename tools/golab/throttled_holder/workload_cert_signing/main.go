// A certificate request is retried with back-off under the generate lock while streams ask for secrets.
// Decoys: a trust bundle fetch in the same back-off without the lock, and the idle rotation queue.
package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golab/lab"
	"golab/throttled_holder/workload_cert_signing/backoff"
)

type signer interface {
	Sign(ctx context.Context, resource string) ([]byte, error)
}

type caClient struct{ url string }

func (c *caClient) call(ctx context.Context, path string) error {
	return backoff.Retry(ctx, 2*time.Second, 30*time.Second, func() error {
		resp, err := http.Post(c.url+path, "application/pkcs10", nil)
		if err != nil {
			return err
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("ca: %s", resp.Status)
		}
		return nil
	})
}

func (c *caClient) Sign(ctx context.Context, resource string) ([]byte, error) {
	return []byte(resource), c.call(ctx, "/sign")
}

type SecretManager struct {
	ca            *caClient
	issuer        signer
	cache         sync.Map
	generateMutex sync.Mutex
	rotations     chan string
}

func (m *SecretManager) GenerateSecret(ctx context.Context, resource string) ([]byte, error) {
	if cert, ok := m.cache.Load(resource); ok {
		return cert.([]byte), nil
	}
	m.generateMutex.Lock()
	defer m.generateMutex.Unlock()
	lab.Root()
	cert, err := m.issuer.Sign(ctx, resource)
	if err == nil {
		m.cache.Store(resource, cert)
	}
	return cert, err
}

func (m *SecretManager) fetchTrustBundle(ctx context.Context) error { return m.ca.call(ctx, "/roots") }

func (m *SecretManager) runRotations() {
	for resource := range m.rotations {
		m.cache.Delete(resource)
	}
}

func streamSecrets(ctx context.Context, m *SecretManager, resource string) {
	if _, err := m.GenerateSecret(ctx, resource); err != nil {
		fmt.Println("stream closed:", err)
	}
}

func main() {
	ca := &caClient{url: "http://" + lab.Serve(503)}
	m := &SecretManager{ca: ca, issuer: ca, rotations: make(chan string)}
	ctx := context.Background()
	go m.runRotations()
	go m.fetchTrustBundle(ctx)
	go m.GenerateSecret(ctx, "default")
	lab.Settle()
	for i := 0; i < 6; i++ {
		go streamSecrets(ctx, m, "default")
	}
	lab.Run("throttled-lock")
}
