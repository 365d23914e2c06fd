// Sleeps under a method. It uses cgo, and can be built as a program, a plugin or a library for C.
package main

import "C"

import "syscall"

type queue struct{}

//go:noinline
func (q *queue) pop() error {
	return syscall.Nanosleep(&syscall.Timespec{Nsec: 20000000}, nil)
}

//export Serve
func Serve() {
	_ = (&queue{}).pop()
}

func main() {
	Serve()
}
