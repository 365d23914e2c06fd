// usage: tally.js PORT
//
// A server that answers as tally.py does.
const http = require('http');

function tally(number, depth) {
	return depth ? (tally(number, depth - 1) * 31 + depth) % 1000003 : number;
}

http.createServer((request, reply) => reply.end(String(tally(Number(request.url.slice(1)), 20)))).listen(
	Number(process.argv[2]),
	'127.0.0.1',
);
