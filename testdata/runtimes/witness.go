// usage: witness [asleep]
//
// Parks in many kinds of place, and prints Go's own backtrace of each as a folded stack, with only
// the frames of this file. With "asleep" it only starts goroutines that park for good.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

// The caller parks on the same line.
func tell(length time.Duration) time.Duration {
	places := make([]uintptr, 100)
	frames, folded := runtime.CallersFrames(places[:runtime.Callers(2, places)]), ""
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.File, "witness.go") {
			folded = fmt.Sprintf(";%s:witness.go:%d%s", frame.Function, frame.Line, folded)
		}
	}
	fmt.Println(folded[1:])
	return length
}

func pause(length time.Duration) { time.Sleep(tell(length)) }

func descend(depth int, length time.Duration) {
	if depth > 0 {
		descend(depth-1, length)
	} else {
		pause(length)
	}
}

type order struct{ items [100]int }

//go:noinline
func (o *order) fill() {
	pause(time.Millisecond)
	o.items[0]++
}

var done sync.WaitGroup

// Its stack has to grow on the way down.
func deep() {
	descend(60, time.Millisecond)
	done.Done()
}

func forGood() {
	descend(runtime.NumGoroutine()%5, time.Hour)
}

func main() {
	if len(os.Args) > 1 {
		for i := 0; i < 2000; i++ {
			go forGood()
			runtime.Gosched()
		}
		select {}
	}
	<-time.After(300 * time.Millisecond)
	new(order).fill()
	descend(3, time.Millisecond)
	for i := 0; i < 200; i++ {
		done.Add(1)
		go deep()
		if i%50 == 0 {
			runtime.GC()
		}
	}
	done.Wait()
}
