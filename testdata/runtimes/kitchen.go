// usage: kitchen TROUBLE
//
// A program in one kind of trouble. It prints "ready" once that has begun; a server prints its port.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

var (
	menu       sync.RWMutex
	pot, stove sync.Mutex
	kept       [][]*int
)

func forever(work func()) {
	for {
		work()
	}
}

func reprintMenu() {
	menu.Lock()
	time.Sleep(40 * time.Millisecond) // line: reprint
	menu.Unlock()
	time.Sleep(time.Millisecond)
}

func readMenu() {
	menu.RLock() // line: menu
	menu.RUnlock()
	time.Sleep(time.Millisecond)
}

//go:noinline
func knead(rounds int) (dough int) {
	for i := 0; i < rounds; i++ {
		dough = dough*31 + i
	}
	return dough
}

func takeOrders(orders chan int) {
	for {
		orders <- 1 // line: order
	}
}

func cook(orders chan int) {
	for range orders {
		knead(5000000)
	}
}

func take(first, second *sync.Mutex) {
	first.Lock()
	time.Sleep(10 * time.Millisecond)
	second.Lock() // line: second
}

func boil() { take(&pot, &stove) }
func fry()  { take(&stove, &pot) }

func litter() {
	row := make([]*int, 1000)
	for i := range row {
		row[i] = new(int)
	}
	kept = append(kept[len(kept)/3000:], row)
}

func deliver() {
	time.Sleep(150 * time.Millisecond)
	exec.Command("sleep", "0.6").Output() // line: deliver
}

func askSupplier(address string) {
	if reply, err := http.Get("http://" + address); err == nil { // line: ask
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

func checkStock(http.ResponseWriter, *http.Request) {
	time.Sleep(30 * time.Millisecond) // line: stock
}

func serve(handler http.HandlerFunc) {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, handler)
}

func main() {
	switch os.Args[1] {
	case "menu":
		go forever(reprintMenu)
		for i := 0; i < 6; i++ {
			go forever(readMenu)
		}
	case "channel":
		orders := make(chan int, 2)
		go cook(orders)
		for i := 0; i < 4; i++ {
			go takeOrders(orders)
		}
	case "deadlock":
		go boil()
		go fry()
	case "crowd":
		runtime.GOMAXPROCS(1)
		for i := 0; i < 5; i++ {
			go forever(func() { knead(1000000) })
		}
	case "garbage":
		go forever(litter)
	case "child":
		deliver()
		return
	case "brief":
		time.Sleep(150 * time.Millisecond)
		go func() {
			time.Sleep(500 * time.Millisecond) // line: leave
			os.Exit(0)
		}()
		time.Sleep(time.Hour)
	case "supplier":
		serve(checkStock)
	case "counter":
		serve(func(http.ResponseWriter, *http.Request) { askSupplier(os.Args[2]) })
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
