// A reconciler keeps the manager's lock while it waits for a device whose unmount is backing off.
// Decoy: a second device is in the same back-off under its own lock, which nobody wants.
package main

import (
	"errors"
	"sync"
	"time"

	"golab/lab"
)

type mounter interface{ Unmount(path string) error }

type nfsMounter struct{}

func (nfsMounter) Unmount(path string) error { return errors.New(path + ": device is busy") }

func withExponentialBackoff(delay time.Duration, steps int, try func() error) (err error) {
	for err = try(); err != nil && steps > 1; err = try() {
		steps--
		time.Sleep(delay)
		delay *= 2
	}
	return err
}

type device struct {
	path    string
	mounter mounter
	opLock  *sync.Mutex
	mounted bool
}

func (d *device) TearDown() {
	d.opLock.Lock()
	defer d.opLock.Unlock()
	if d.path == "/mnt/data" {
		lab.Root()
	}
	unmount := func() error { return d.mounter.Unmount(d.path) }
	d.mounted = withExponentialBackoff(time.Second, 12, unmount) != nil
}

func (d *device) isMounted() bool {
	d.opLock.Lock()
	defer d.opLock.Unlock()
	return d.mounted
}

type volumeManager struct {
	devices   map[string]*device
	stateLock sync.RWMutex
}

func (m *volumeManager) reconcile(orphans []string) {
	m.stateLock.Lock()
	defer m.stateLock.Unlock()
	lab.Holder()
	for _, name := range orphans {
		if !m.devices[name].isMounted() {
			delete(m.devices, name)
		}
	}
}

func (m *volumeManager) lookup(name string) *device {
	m.stateLock.RLock()
	defer m.stateLock.RUnlock()
	return m.devices[name]
}

func (m *volumeManager) UnmountVolume(name string) { m.lookup(name).TearDown() }

func (m *volumeManager) VolumeExists(name string) bool { return m.lookup(name) != nil }

func main() {
	manager := &volumeManager{devices: map[string]*device{}}
	for _, name := range []string{"logs", "data"} {
		manager.devices[name] = &device{"/mnt/" + name, nfsMounter{}, new(sync.Mutex), true}
		go manager.devices[name].TearDown()
	}
	lab.Settle()
	go manager.reconcile([]string{"data"})
	lab.Settle()
	go manager.VolumeExists("data")
	go manager.UnmountVolume("logs")
	lab.Run("throttled-lock")
}
