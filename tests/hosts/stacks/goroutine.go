// Computes in a goroutine.
package main

var total int

//go:noinline
func inner() {
	for i := 0; i < 300000000; i++ {
		total += i
	}
}

//go:noinline
func outer(done chan bool) {
	inner()
	done <- true
}

func main() {
	done := make(chan bool)
	go outer(done)
	<-done
}
