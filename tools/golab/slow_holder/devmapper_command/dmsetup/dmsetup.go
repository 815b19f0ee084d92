// Package dmsetup runs the device tool, one call at a time.
package dmsetup

import (
	"fmt"
	"os/exec"
	"sync"

	"golab/lab"
)

var toolLock sync.Mutex

func Activate(name string) error {
	toolLock.Lock()
	defer toolLock.Unlock()
	return run("create", name)
}

func Remove(name string) error {
	toolLock.Lock()
	defer toolLock.Unlock()
	lab.Root()
	return run("remove", name)
}

// The stand-in for the tool reads an input that stays open as long as this process lives.
func run(verb, name string) error {
	cmd := exec.Command("cat")
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %v: %s", verb, name, err, out)
	}
	return nil
}
