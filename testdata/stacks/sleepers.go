// Sleeps in system calls, on timers and for children, and keeps the collector and scheduler busy.
package main

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

//go:noinline
func inner() {
	pause := syscall.NsecToTimespec(2e6)
	_ = syscall.Nanosleep(&pause, nil)
}

//go:noinline
func outer(rounds int, done *sync.WaitGroup) {
	kept := map[int][]byte{}
	for i := 0; i < rounds; i++ {
		inner()
		time.Sleep(time.Millisecond)
		for j := 0; j < 2000; j++ {
			kept[j] = make([]byte, 100)
		}
	}
	done.Done()
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go outer(rounds, &done)
	}
	_ = exec.Command("true").Run()
	runtime.GC()
	done.Wait()
}
