// Collects garbage while goroutines spin in loops that make no calls, and another computes in C.
// Only the runtime's own SIGURG can stop such a loop, so the program hangs if that is withheld.
package main

// #cgo CFLAGS: -D_GNU_SOURCE
// #include "../host.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var stop int32

func spin() {
	var turns, triple uint64
	for atomic.LoadInt32(&stop) == 0 {
		turns++
		triple += 3
	}
	if triple != 3*turns {
		fmt.Println("preemption changed the registers of a loop")
		os.Exit(1)
	}
}

func computeInC() {
	for atomic.LoadInt32(&stop) == 0 {
		C.work(0.01)
	}
}

func main() {
	runtime.GOMAXPROCS(4)
	var running sync.WaitGroup
	for _, body := range []func(){spin, spin, computeInC} {
		running.Add(1)
		go func(body func()) {
			defer running.Done()
			body()
		}(body)
	}
	for end := time.Now().Add(1200 * time.Millisecond); time.Now().Before(end); {
		C.work(0.002)
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	running.Wait()
	fmt.Println("ok")
}
