// Sleeps in a system call, under a method.
package main

import "syscall"

type queue struct{}

//go:noinline
func (q *queue) pop() error {
	return syscall.Nanosleep(&syscall.Timespec{Nsec: 20000000}, nil)
}

func main() {
	_ = (&queue{}).pop()
}
