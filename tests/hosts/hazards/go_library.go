// A library for loads_go_library.c. Its runtime preempts by signal, and recovers from a fault.
package main

import "C"

import (
	"runtime"
	"time"
)

var sum int

//export Work
func Work() (recovered C.int) {
	defer func() {
		if recover() != nil {
			recovered = 1
		}
	}()
	for began := time.Now(); time.Since(began) < 50*time.Millisecond; {
		for i := 0; i < 1000000; i++ {
			sum += i
		}
	}
	runtime.GC()
	var nowhere *int
	return C.int(*nowhere)
}

func main() {}
