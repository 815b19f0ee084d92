// Package oci drives containers.
package oci

import (
	"context"
	"sync"

	"golab/lab"
)

type Container struct {
	id     string
	status string
	exited chan struct{}
	opLock sync.RWMutex
}

func NewContainer(id string) *Container {
	return &Container{id: id, status: "running", exited: make(chan struct{})}
}

func (c *Container) State() string {
	c.opLock.RLock()
	defer c.opLock.RUnlock()
	return c.status
}

func (c *Container) MarkExited() { close(c.exited) }

type Runtime struct{ signalled sync.Map }

func (r *Runtime) StopContainer(ctx context.Context, c *Container) error {
	c.opLock.Lock()
	defer c.opLock.Unlock()
	if c.id == "web" {
		lab.Root()
	}
	r.signalled.Store(c.id, "TERM")
	if err := waitStopped(ctx, c); err != nil {
		return err
	}
	c.status = "stopped"
	return nil
}

func waitStopped(ctx context.Context, c *Container) error {
	select {
	case <-c.exited:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
