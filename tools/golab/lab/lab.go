// Package lab lets a program record who really holds its lock, and takes its dumps.
package lab

import (
	"encoding/json"
	"fmt"
	"io/ioutil"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	guard   sync.Mutex
	dumping int32
	truth   struct {
		Rule    string `json:"rule"`
		Holders []int  `json:"holders"`
		Roots   []int  `json:"roots"`
	}
)

// Holder records that the caller holds a contended lock and is about to wait for another.
func Holder() { record(&truth.Holders) }

// Root records that the caller holds a contended lock and is the end of the chain.
func Root() {
	record(&truth.Holders)
	record(&truth.Roots)
}

func record(ids *[]int) {
	var id int
	header := make([]byte, 40)
	fmt.Sscanf(string(header[:runtime.Stack(header, false)]), "goroutine %d", &id)
	guard.Lock()
	*ids = append(*ids, id)
	guard.Unlock()
}

// Settle gives the goroutines that were just started time to block.
func Settle() { time.Sleep(500 * time.Millisecond) }

// Pace keeps a busy loop from using a core except around a dump.
func Pace() {
	for atomic.LoadInt32(&dumping) == 0 {
		time.Sleep(100 * time.Millisecond)
	}
}

// Serve answers every request with status. With status 0 it never answers.
func Serve(status int) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	if status != 0 {
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
		}))
	} else {
		go func() { time.Sleep(time.Hour); listener.Close() }()
	}
	return listener.Addr().String()
}

// Run names the rule that should fire ("" for none), writes the dumps into the working
// directory, and ends the process with SIGQUIT.
//
// With the argument "leaks", it writes the goroutineleak profile instead, and exits.
func Run(rule string) {
	if len(os.Args) > 1 && os.Args[1] == "leaks" {
		dumpLeaks(rule)
	}
	// Go prints "N minutes" only for waits that a collection has seen, dated by the one before.
	runtime.GC()
	time.Sleep(2 * time.Second)
	runtime.GC()
	seconds := []time.Duration{125, 70}
	if rule == "goroutine-leak" {
		seconds = []time.Duration{60, 65, 70}
	}
	for _, wait := range seconds {
		time.Sleep(wait * time.Second)
		atomic.StoreInt32(&dumping, 1)
		Settle()
		stamp := time.Now().UTC().Format("20060102T150405Z")
		dump("goroutine", "goroutines-"+stamp)
		atomic.StoreInt32(&dumping, 0)
	}
	atomic.StoreInt32(&dumping, 1)
	Settle()
	writeTruth(rule)
	syscall.Kill(os.Getpid(), syscall.SIGQUIT)
	time.Sleep(time.Minute)
}

func dumpLeaks(rule string) {
	time.Sleep(5 * time.Second)
	dump("goroutineleak", "leaks")
	writeTruth(rule)
	os.Exit(0)
}

// dump writes a profile in all three forms.
func dump(profile, name string) {
	for debug, suffix := range []string{".pb.gz", ".grouped.txt", ".txt"} {
		file, err := os.Create(filepath.Join("input", name+suffix))
		must(err)
		must(pprof.Lookup(profile).WriteTo(file, debug))
		must(file.Close())
	}
}

func writeTruth(rule string) {
	guard.Lock()
	truth.Rule = rule
	text, err := json.Marshal(truth)
	must(err)
	must(ioutil.WriteFile("truth.json", text, 0644))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
