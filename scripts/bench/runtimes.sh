#!/usr/bin/env bash
# What reading a runtime's frames costs: for each event, and in a real server's throughput.
# PYTHONS lists the interpreters. The server needs gunicorn and wrk, and the peer is py-spy.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
need_bpf
PROGRAMS=$TESTDATA/runtimes

# cost_of_frames TITLE COMMAND...: it makes as many round trips as its last argument says.
cost_of_frames() {
	local round trips=30000 walks
	rm -f ./*.ns
	for ((round = 0; round < RUNS; round++)); do
		wakechain record --native -- taskset -c 0 "${@:2}" $trips >>native.ns 2>errors
		wakechain record -- taskset -c 0 "${@:2}" $trips >>frames.ns 2>errors
	done
	walks=$(wakechain dump | grep -c ' runtime=[1-9]')
	expect_that "$walks > $trips"
	row "$1: ns added to an event by 30 frames" \
		"$(calc "($(median <frames.ns) - $(median <native.ns)) * $trips / $walks")" '<=' 1500
}

rate() { wrk -t 1 -c 8 -d 2 "$url" | awk '/^Requests.sec/ { print $2 }'; }

# loss_under NAME TRACER...: adds a line to NAME.lost. `plain` has the untraced rate.
loss_under() {
	rm -f wakechain.data
	spawn "${@:2}" >tracer.log 2>&1
	local tracer=$!
	sleep 0.5
	calc "100 * (1 - $(rate) / $plain)" >>"$1.lost"
	kill -TERM $tracer
	wait $tracer || true
}

# server_loss TITLE COMMAND...: it serves HTTP on `port`.
server_loss() {
	local round name plain url=http://127.0.0.1:$port/
	rm -f ./*.lost
	spawn "${@:2}" >server.log 2>&1
	local server=$!
	wait_until curl -sf --noproxy '*' -o /dev/null "$url"
	for ((round = 0; round < RUNS; round++)); do
		plain=$(rate)
		loss_under record wakechain-record -p $server
		loss_under 'record --native' wakechain-record --native -p $server
		[[ $1 != gunicorn* ]] || ! peer py-spy ||
			loss_under 'py-spy record --idle' py-spy record --idle --subprocesses -o spy.svg -p $server
	done
	for name in ./*.lost; do
		row "$1: % lost under $(basename "$name" .lost)" "$(median <"$name")"
		row "$1: its standard error" "$(median_error <"$name")"
	done
	kill -TERM $server
	wait $server || true
}

table 'Frames of language runtimes'
for python in ${PYTHONS:-/usr/bin/python3}; do
	cost_of_frames "$("$python" -V)" "$python" "$PROGRAMS/bounce.py"
done
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
if peer wrk && peer gunicorn; then
	PYTHONDONTWRITEBYTECODE=1 server_loss gunicorn gunicorn --workers 2 --threads 4 \
		--bind "127.0.0.1:$port" --chdir "$PROGRAMS" wsgi
fi
