# shellcheck shell=bash
# What the tests and the benchmark of the live tools share. Source it after tests/lib.sh.

# hold WORKLOAD ARG...: starts one that waits for `release`. Its pid is $held, its output ./held.
hold() {
	rm -f gate
	mkfifo gate
	"$WORKLOADS/$1" "${@:2}" <gate >held &
	held=$!
	defer end_job "$held"
	exec {gate}>gate
	wait_until test "/proc/$held/exe" -ef "$WORKLOADS/$1"
}

# Lets it run to its end.
release() {
	exec {gate}>&-
	wait "$held"
}

is_tracing() {
	[ -s out ] || kill -0 "$tracer" 2>/dev/null || [ -s out ] || fail "it did not start: $(cat err)"
	[ -s out ]
}

# start_tracer COMMAND...: returns once it has printed its header. Its pid is $tracer, and its
# output ./out and ./err.
start_tracer() {
	rm -f out
	(
		[ -z "${gate:-}" ] || exec {gate}>&-
		exec "$@" >out 2>err
	) &
	tracer=$!
	defer end_job "$tracer"
	wait_until is_tracing
}

stop_tracer() {
	kill -INT "$tracer" 2>/dev/null || true
	wait "$tracer" || fail "status $?: $(cat err)"
}

# lines TYPE FILTER: what jq's FILTER makes of the array of that type's lines in ./out.
lines() { jq -rs --arg type "$1" "map(select(.type == \$type)) | $2" out; }

# has CHECK: whether that test of `wakechain doctor` passes.
has() {
	[ -e doctor.json ] || wakechain doctor --json >doctor.json
	grep -qF "{\"check\":\"$1\",\"state\":\"passed\"" doctor.json
}
