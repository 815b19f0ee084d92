// Package oci drives containers through an external runtime.
package oci

import (
	"os"
	"os/exec"
	"sync"

	"golab/lab"
)

type Container struct {
	ID     string
	opLock sync.RWMutex
	status string
}

func (c *Container) State() string {
	c.opLock.RLock()
	defer c.opLock.RUnlock()
	return c.status
}

type Runtime struct {
	Path    string
	Control *os.File
}

func (r *Runtime) invoke() error {
	cmd := exec.Command(r.Path)
	cmd.Stdin = r.Control
	_, err := cmd.CombinedOutput()
	return err
}

func (r *Runtime) PauseContainer(c *Container) error {
	c.opLock.Lock()
	defer c.opLock.Unlock()
	lab.Root()
	if err := r.invoke(); err != nil {
		return err
	}
	c.status = "paused"
	return nil
}

func (r *Runtime) ExecContainer(c *Container) error {
	if c.State() == "paused" {
		return os.ErrInvalid
	}
	return r.invoke()
}

func (r *Runtime) UpdateStatus(c *Container) {
	c.opLock.Lock()
	defer c.opLock.Unlock()
	if c.status == "" {
		c.status = "running"
	}
}
