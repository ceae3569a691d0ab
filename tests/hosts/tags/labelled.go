// Writes a CPU and a heap profile whose samples have labels.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

//go:noinline
func spin(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 1
	pprof.StartCPUProfile(create("cpu.pb.gz"))
	for _, route := range []string{"/cart", "/pay", "/cart"} {
		pprof.Do(context.Background(), pprof.Labels("route", route, "tenant", "a b;\"c\""),
			func(context.Context) { spin(300 * time.Millisecond) })
	}
	spin(200 * time.Millisecond)
	pprof.StopCPUProfile()
	for i := 0; i < 10; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
	runtime.GC()
	runtime.GC()
	pprof.WriteHeapProfile(create("heap.pb.gz"))
}
