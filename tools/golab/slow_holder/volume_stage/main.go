// A volume is staged under a hashed key lock by a plugin call that gets no reply; calls for that key queue.
// Decoys: a stats call that waits on the plugin without a lock, and the connection's idle writer.
package main

import (
	"context"
	"hash/fnv"
	"sync"

	"golab/lab"
)

type KeyMutex interface {
	LockKey(string)
	UnlockKey(string)
}

type hashedMutex struct{ shards []sync.Mutex }

func (h *hashedMutex) index(key string) int {
	sum := fnv.New32a()
	sum.Write([]byte(key))
	return int(sum.Sum32() % uint32(len(h.shards)))
}

func (h *hashedMutex) LockKey(key string)   { h.shards[h.index(key)].Lock() }
func (h *hashedMutex) UnlockKey(key string) { h.shards[h.index(key)].Unlock() }

type call struct {
	method string
	reply  chan error
}

type pluginConn struct {
	outgoing chan *call
	inflight []*call
}

func (c *pluginConn) writer() {
	for next := range c.outgoing {
		c.inflight = append(c.inflight, next)
	}
}

func (c *pluginConn) Invoke(ctx context.Context, method string) error {
	next := &call{method: method, reply: make(chan error, 1)}
	c.outgoing <- next
	select {
	case err := <-next.reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type attacher struct {
	volumes KeyMutex
	conn    *pluginConn
}

func (a *attacher) MountDevice(ctx context.Context, volume string) error {
	a.volumes.LockKey(volume)
	defer a.volumes.UnlockKey(volume)
	lab.Root()
	return a.conn.Invoke(ctx, "NodeStageVolume")
}

func (a *attacher) UnmountDevice(ctx context.Context, volume string) error {
	a.volumes.LockKey(volume)
	defer a.volumes.UnlockKey(volume)
	return a.conn.Invoke(ctx, "NodeUnstageVolume")
}

func (a *attacher) Expand(ctx context.Context, volume string) error {
	a.volumes.LockKey(volume)
	defer a.volumes.UnlockKey(volume)
	return a.conn.Invoke(ctx, "NodeExpandVolume")
}

func (a *attacher) Metrics(ctx context.Context, volume string) error {
	return a.conn.Invoke(ctx, "NodeGetVolumeStats/"+volume)
}

func execute(operation func(context.Context, string) error, volume string) {
	go func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		operation(ctx, volume)
	}()
}

func main() {
	conn := &pluginConn{outgoing: make(chan *call)}
	go conn.writer()
	a := &attacher{volumes: &hashedMutex{shards: make([]sync.Mutex, 32)}, conn: conn}
	execute(a.MountDevice, "pvc-41")
	lab.Settle()
	execute(a.Metrics, "pvc-17")
	execute(a.UnmountDevice, "pvc-41")
	execute(a.Expand, "pvc-41")
	execute(a.UnmountDevice, "pvc-41")
	lab.Run("lock-contention")
}
