// A package-level lock is held around a tool that hangs; a layer mount waits for it under its own lock.
// Decoys: a monitor that waits for a child process of its own, and the idle deferred-removal loop.
package main

import (
	"os/exec"
	"sync"
	"time"

	"golab/lab"
	"golab/slow_holder/devmapper_command/dmsetup"
)

type layerStore struct {
	mountL sync.Mutex
	mounts map[string]int
	trash  chan string
}

func (ls *layerStore) Mount(id string) error {
	ls.mountL.Lock()
	defer ls.mountL.Unlock()
	lab.Holder()
	if ls.mounts[id] == 0 {
		if err := dmsetup.Activate(id); err != nil {
			return err
		}
	}
	ls.mounts[id]++
	return nil
}

func (ls *layerStore) MountCount(id string) int {
	ls.mountL.Lock()
	defer ls.mountL.Unlock()
	return ls.mounts[id]
}

func (ls *layerStore) removeDeferred() {
	for id := range ls.trash {
		dmsetup.Remove(id)
	}
}

func superviseProxy() {
	for {
		cmd := exec.Command("cat")
		if _, err := cmd.StdinPipe(); err == nil {
			cmd.Run()
		}
		time.Sleep(time.Second)
	}
}

func main() {
	ls := &layerStore{mounts: map[string]int{}, trash: make(chan string)}
	go superviseProxy()
	go ls.removeDeferred()
	go dmsetup.Remove("layer-old")
	lab.Settle()
	for _, id := range []string{"layer-a", "layer-b", "layer-c"} {
		go ls.Mount(id)
	}
	go dmsetup.Activate("thin-pool")
	lab.Settle()
	go ls.MountCount("layer-a")
	go ls.MountCount("layer-d")
	lab.Run("lock-contention")
}
