// usage: shop PORT. GET /MS answers after that many milliseconds.
package main

import (
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

func answer(response http.ResponseWriter, request *http.Request) {
	ms, _ := strconv.Atoi(request.URL.Path[1:])
	time.Sleep(time.Duration(ms) * time.Millisecond)
	response.Write([]byte("ok"))
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(answer)))
}
