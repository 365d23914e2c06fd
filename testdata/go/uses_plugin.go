// Runs cgo_sleeper.go as the plugin that its argument names.
package main

import (
	"os"
	"plugin"
)

func main() {
	library, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	serve, err := library.Lookup("Serve")
	if err != nil {
		panic(err)
	}
	serve.(func())()
}
