// A stop waits for an exit that never comes while it has the container's lock, and stats queue up.
// Decoys: a stop of another container that nobody asks about, and the idle exit monitor.
package main

import (
	"context"
	"time"

	"golab/lab"
	"golab/slow_holder/container_stop_oplock/oci"
)

type Server struct {
	runtime    *oci.Runtime
	containers map[string]*oci.Container
	exits      chan string
}

func (s *Server) StopContainer(ctx context.Context, id string) error {
	return s.runtime.StopContainer(ctx, s.containers[id])
}

func (s *Server) ContainerStats(id string) (string, bool) {
	c, ok := s.containers[id]
	if !ok {
		return "", false
	}
	return c.State(), true
}

func (s *Server) monitorExits() {
	for id := range s.exits {
		s.containers[id].MarkExited()
	}
}

func main() {
	s := &Server{runtime: &oci.Runtime{}, containers: map[string]*oci.Container{}, exits: make(chan string)}
	for _, id := range []string{"web", "batch", "dns"} {
		s.containers[id] = oci.NewContainer(id)
	}
	go s.monitorExits()
	go s.StopContainer(context.Background(), "batch")
	go s.StopContainer(context.Background(), "web")
	lab.Settle()
	go s.StopContainer(context.Background(), "web")
	go func() {
		for range time.Tick(15 * time.Second) {
			go s.ContainerStats("web")
			go s.ContainerStats("dns")
		}
	}()
	lab.Run("lock-contention")
}
