// usage: node shop.js PORT HTTP2-PORT. GET /MS answers after that many milliseconds.
function answer(request, response) {
  setTimeout(() => response.end('ok'), Number(request.url.slice(1)));
}

require('http').createServer({ keepAliveTimeout: 60000 }, answer).listen(Number(process.argv[2]), '127.0.0.1');
require('http2').createServer(answer).listen(Number(process.argv[3]), '127.0.0.1');
