#!/usr/bin/env bash
# What reading a runtime's frames costs: for each event, and in a real server's throughput.
# PYTHONS lists the interpreters, and SERVERS the servers. Those need wrk, and the peer is py-spy.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=scripts/bench/runtime_servers.bash
source "$ROOT/scripts/bench/runtime_servers.bash"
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

rate() { wrk -t 1 -c 8 -d 1 "$url" | awk '/^Requests.sec/ { print $2 }'; }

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

server_loss() {
	local round name plain url=http://127.0.0.1:$port/7
	rm -f ./*.lost
	wrk -t 1 -c 8 -d 5 "$url" >/dev/null # It compiles its code meanwhile.
	for ((round = 0; round < RUNS; round++)); do
		plain=$(rate)
		loss_under record wakechain-record -p "$server"
		if [ "$1" = go ]; then
			loss_under 'record --goroutines' wakechain-record --goroutines -p "$server"
		else
			loss_under 'record --native' wakechain-record --native -p "$server"
		fi
		[ "$1" != gunicorn ] || ! peer py-spy ||
			loss_under 'py-spy record --idle' py-spy record --idle --subprocesses -o spy.svg -p "$server"
	done
	row "$1: requests a second" "$plain"
	for name in ./*.lost; do
		row "$1: % lost under $(basename "$name" .lost)" "$(median <"$name")"
		row "$1: its standard error" "$(median_error <"$name")"
	done
	kill -TERM "$server"
	wait "$server" || true
}

table 'Frames of language runtimes'
for python in ${PYTHONS-/usr/bin/python3}; do
	cost_of_frames "$("$python" -V)" "$python" "$PROGRAMS/bounce.py"
done
for name in "${SERVERS[@]}"; do
	if peer wrk && start_server "$name"; then server_loss "$name"; fi
done
