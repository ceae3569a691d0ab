// Keeps about 8 MiB more each second, until its input closes.
package main

import (
	"fmt"
	"io"
	"io/ioutil"
	"os"
	"time"
)

var visitors [][]byte

//go:noinline
func noteVisitor() {
	visitor := make([]byte, 80<<10)
	for i := range visitor {
		visitor[i] = 1
	}
	visitors = append(visitors, visitor)
}

func main() {
	fmt.Println("started")
	go func() {
		io.Copy(ioutil.Discard, os.Stdin)
		os.Exit(0)
	}()
	for len(visitors) < 4000 {
		noteVisitor()
		time.Sleep(10 * time.Millisecond)
	}
}
