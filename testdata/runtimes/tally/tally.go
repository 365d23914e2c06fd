// usage: tally PORT
//
// A server that answers as tally.py does.
package main

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
)

func tally(number, depth int) int {
	if depth == 0 {
		return number
	}
	return (tally(number, depth-1)*31 + depth) % 1000003
}

func main() {
	http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		number, _ := strconv.Atoi(request.URL.Path[1:])
		fmt.Fprint(reply, tally(number, 20))
	}))
}
