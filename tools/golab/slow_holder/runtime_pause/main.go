// A container is paused under its operation lock by a child process that never exits; status calls queue.
// Decoy: a long exec in another container, which runs the same binary without the lock.
package main

import (
	"os"
	"time"

	"golab/lab"
	"golab/slow_holder/runtime_pause/oci"
)

type Server struct {
	runtime    *oci.Runtime
	containers map[string]*oci.Container
}

func (s *Server) Checkpoint(id string) error {
	return s.runtime.PauseContainer(s.containers[id])
}

func (s *Server) Exec(id string) error {
	return s.runtime.ExecContainer(s.containers[id])
}

func (s *Server) ContainerStatus(id string) string {
	c := s.containers[id]
	s.runtime.UpdateStatus(c)
	return c.State()
}

func (s *Server) ListContainers() (states []string) {
	for _, c := range s.containers {
		states = append(states, c.State())
	}
	return states
}

func main() {
	control, feed, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	defer feed.Close()
	s := &Server{
		runtime:    &oci.Runtime{Path: "cat", Control: control},
		containers: map[string]*oci.Container{"web": {ID: "web"}, "db": {ID: "db"}},
	}
	go s.Exec("web")
	go s.Checkpoint("db")
	lab.Settle()
	go s.ContainerStatus("db")
	go s.ContainerStatus("db")
	go func() {
		for range time.Tick(20 * time.Second) {
			go s.ListContainers()
		}
	}()
	lab.Run("lock-contention")
}
