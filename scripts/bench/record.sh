#!/usr/bin/env bash
# What the recorder costs a load, beside perf and libbpf-tools' offcputime. Peers trace only the load.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
source "$ROOT/tests/record.sh"
need_bpf

ROUND_TRIPS=100000
EVENTS=(-e sched:sched_switch -e sched:sched_waking)

# Runs a peer with tracefs, which is mounted for it alone.
with_tracefs() {
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m bash -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' bash "$@"
}
under_none() { "$@"; }
under_wakechain() { wakechain record -- "$@" 2>summary; }
under_perf() { with_tracefs perf record -q -g "${EVENTS[@]}" -o perf.data -- "$@"; }

# The load waits at a gate while a tracer attaches to it by id.
under_offcputime() {
	rm -f gate && mkfifo gate
	# shellcheck disable=SC2016 # the inner shell expands it
	sh -c 'read -r _ <gate; exec "$@"' sh "$@" &
	local load=$!
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec offcputime -p "$0"' \
		"$load" >peer.out 2>&1 &
	local tracer=$!
	wait_until grep -qs '^link_id' -r "/proc/$tracer/fdinfo"
	echo >gate
	wait "$load"
	kill -TERM "$tracer"
	wait "$tracer" || true
}

expect_sound_capture() {
	expect_equal "$(counted lost_events)" 0
	expect_that "$(counted whole_user_stacks) >= 0.99 * $(counted user_stacks)"
}

tracers=(none wakechain)
if peer perf; then tracers+=(perf); fi

bench_pingpong() {
	local all=("${tracers[@]}") tracer round
	if peer offcputime; then all+=(offcputime); fi
	for ((round = 0; round < RUNS; round++)); do
		for tracer in "${all[@]}"; do
			"under_$tracer" "$WORKLOADS/pingpong" "$ROUND_TRIPS" 0 >line
			cut -d ' ' -f 2 line >>"$tracer.ns"
		done
		expect_sound_capture
		# The recorder's CPU time, read by the command just before it ends.
		# shellcheck disable=SC2016 # the inner shell expands it
		wakechain record -o own.data -- sh -c 'used() { cat /proc/$PPID/task/*/schedstat | awk "{ ns += \$1 } END { print ns }"; }
			before=$(used); "$0" "$1" 0 >/dev/null; sleep 0.1; echo $(($(used) - before))' \
			"$WORKLOADS/pingpong" "$ROUND_TRIPS" >>own.ns 2>/dev/null
	done
	fold wake --view wake
	expect_match wake '^ping;_start;.*;bounce;.*;--;.*;echo;.*;pong '

	added() { calc "($(median <"$1.ns") - $(median <none.ns)) / 1000"; }
	table 'Two threads bounce a byte over pipes on one CPU'
	row 'us a round trip, untraced' "$(calc "$(median <none.ns) / 1000")"
	row 'us added by wakechain record' "$(added wakechain)"
	row "us a round trip in the recorder's own threads" "$(calc "$(median <own.ns) / $ROUND_TRIPS / 1000")"
	row 'bytes an event' "$(ratio "$(stat -c %s wakechain.data)" "$(counted events)")"
	if [ -e perf.ns ]; then
		row 'us added by perf record -g' "$(added perf)"
		row "added cost, as a share of perf's" "$(ratio "$(added wakechain)" "$(added perf)")" '<=' 0.33
		row "times smaller than perf's file" "$(ratio "$(stat -c %s perf.data)" "$(stat -c %s wakechain.data)")" '>=' 25
	fi
	if [ -e offcputime.ns ]; then
		row "us added by libbpf-tools' offcputime" "$(added offcputime)"
		row "added cost, as a share of offcputime's" "$(ratio "$(added wakechain)" "$(added offcputime)")" '<' 1
	fi
}

# The load is not the target, and pays only for being on the same machine. That is less than the
# noise of one run, so short runs with and without the recorder alternate many times.
bench_outsider() {
	local round flags before during
	spawn sleep 100000
	local idler=$!
	bounce() { "$WORKLOADS/pingpong" $((ROUND_TRIPS / 10)) 0 | cut -d ' ' -f 2; }
	for ((round = 0; round < 8 * RUNS; round++)); do
		for flags in '' --no-follow; do
			before=$(bounce)
			start_recorder -p "$idler" -o idle.data $flags
			during=$(bounce)
			stop_recorder INT
			calc "($during - ($before + $(bounce)) / 2) / 2" >>"outsider$flags.ns"
		done
	done
	expect_that "$(counted events idle.data) < 10"
	table 'The same load, outside the target'
	row 'ns added to a switch, with its wake' "$(median <outsider.ns)" '<=' 100
	row 'the same with --no-follow' "$(median <outsider--no-follow.ns)" '<=' 100
}

# measure_throughput NAME FUNCTION: the function prints its work a second.
measure_throughput() {
	local tracer round
	export -f "${2?}"
	for ((round = 0; round < 2 * RUNS; round++)); do
		for tracer in "${tracers[@]}"; do "under_$tracer" bash -c "$2" >>"$1-$tracer.rate"; done
		expect_sound_capture
	done
}

report_throughput() {
	losses() { paste "$1-none.rate" "$1-$2.rate" | awk '{ print 100 * (1 - $2 / $1) }'; }
	lost() { losses "$@" | median; }
	row '% of throughput lost under wakechain record' "$(lost "$1" wakechain)" '<=' 3
	row '  its standard error' "$(losses "$1" wakechain | median_error)"
	[ -e "$1-perf.rate" ] || return 0
	row '% of throughput lost under perf record -g' "$(lost "$1" perf)" '>' "$(lost "$1" wakechain | xargs printf %.1f)"
	row "times smaller than perf's file" "$(ratio "$(stat -c %s perf.data)" "$(stat -c %s wakechain.data)")" '>=' 25
}

# Server and clients are both in the target, as they are children of one command.
serve_and_load() {
	"$TESTDATA/workloads/pg.sh" start "$PG" >/dev/null
	"$TESTDATA/workloads/pg.sh" bench "$PG" 2 | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
	"$TESTDATA/workloads/pg.sh" stop "$PG"
}

bench_postgres() {
	compgen -G '/usr/lib/postgresql/*/bin/pgbench' >/dev/null || { note "PostgreSQL is not installed" && return; }
	start_postgres
	"$TESTDATA/workloads/pg.sh" stop "$PG"
	measure_throughput pg serve_and_load
	table 'pgbench, 8 clients on one row'
	row 'transactions a second, untraced' "$(median <pg-none.rate)"
	report_throughput pg
}

build() {
	local start=$EPOCHREALTIME
	env -u MAKEFLAGS CCACHE_DISABLE=1 make -s -B -j2 -C "$ROOT" "BUILD=$PWD/objects" \
		"$PWD"/objects/obj/lib{base,capture}.a >/dev/null
	awk "BEGIN { print 1 / ($EPOCHREALTIME - $start) }"
}

bench_build() {
	export ROOT
	measure_throughput make build
	table 'make -j2 of two of our libraries'
	row 'seconds, untraced' "$(ratio 1 "$(median <make-none.rate)")"
	report_throughput make
}

for part in ${PARTS:-pingpong outsider postgres build}; do "bench_$part"; done
