// A plugin is activated, with retries, in a closure that runs under the package's table lock.
// Decoy: an installed plugin's supervisor used the table, left it, and retries the same probe.
package main

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"golab/lab"
)

var (
	driversMu sync.Mutex
	drivers   = map[string]Driver{}
)

type Driver interface{ Activate() }

func withDrivers(fn func(map[string]Driver)) {
	driversMu.Lock()
	defer driversMu.Unlock()
	fn(drivers)
}

func Install(name string, driver Driver) {
	withDrivers(func(table map[string]Driver) {
		lab.Root()
		driver.Activate()
		table[name] = driver
	})
}

func Installed() (names []string) {
	driversMu.Lock()
	for name := range drivers {
		names = append(names, name)
	}
	driversMu.Unlock()
	return names
}

func supervise(name string) {
	var driver Driver
	withDrivers(func(table map[string]Driver) { driver = table[name] })
	driver.Activate()
}

type remoteDriver struct{ addr string }

func (d *remoteDriver) probe() error {
	resp, err := http.Post("http://"+d.addr+"/Plugin.Activate", "application/json", nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("activate: %s", resp.Status)
	}
	return nil
}

func (d *remoteDriver) Activate() { d.callWithRetry(d.probe) }

func (d *remoteDriver) callWithRetry(call func() error) {
	for delay := time.Second; call() != nil; {
		time.Sleep(delay)
		if delay < 30*time.Second {
			delay *= 2
		}
	}
}

func main() {
	drivers["overlay"] = &remoteDriver{lab.Serve(503)}
	go supervise("overlay")
	lab.Settle()
	go Install("ceph", &remoteDriver{lab.Serve(503)})
	lab.Settle()
	go supervise("overlay")
	for i := 0; i < 3; i++ {
		go Installed()
	}
	lab.Run("throttled-lock")
}
