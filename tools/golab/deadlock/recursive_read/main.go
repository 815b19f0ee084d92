// A goroutine takes a read lock twice, and a writer arrives between the two.
package main

import (
	"sync"
	"time"

	"golab/lab"
)

type Config struct {
	sync.RWMutex
	values map[string]string
}

func (c *Config) Value(key string) string {
	c.RLock()
	defer c.RUnlock()
	return c.values[key]
}

func (c *Config) Render() string {
	c.RLock()
	defer c.RUnlock()
	lab.Holder()
	time.Sleep(time.Second)
	return c.Value("host") + c.values["port"]
}

func (c *Config) Set(key, value string) {
	c.Lock()
	c.values[key] = value
	c.Unlock()
}

func main() {
	config := &Config{values: map[string]string{}}
	go config.Render()
	lab.Settle()
	go config.Set("host", "b")
	lab.Settle()
	for i := 0; i < 3; i++ {
		go config.Value("port")
	}
	lab.Settle()
	lab.Run("deadlock")
}
