#!/usr/bin/env bash
# What the recorder costs a load, beside perf and libbpf-tools' offcputime. Peers trace only the load.
# BASELINE names the build folder of another wakechain to compare with.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
source "$ROOT/tests/record.sh"
source "$ROOT/tests/watch.sh"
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
under_watch() { wakechain watch --slower-than 5s --stalled 5s -- "$@" 2>log; }
under_baseline() { "$BASELINE/wakechain" record -o baseline.data -- "$@" 2>summary; }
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

tracers=(none wakechain watch)
if peer perf; then tracers+=(perf); fi
[ -z "${BASELINE:-}" ] || tracers+=(baseline)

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
	row 'us added by wakechain watch' "$(added watch)"
	row "us a round trip in the recorder's own threads" "$(calc "$(median <own.ns) / $ROUND_TRIPS / 1000")"
	row 'bytes an event' "$(ratio "$(stat -c %s wakechain.data)" "$(counted events)")"
	[ ! -e baseline.ns ] ||
		row "added cost, as a share of the baseline's" "$(ratio "$(added wakechain)" "$(added baseline)")" '<=' 1.1
	if [ -e perf.ns ]; then
		row 'us added by perf record -g' "$(added perf)"
		row "added cost, as a share of perf's" "$(ratio "$(added wakechain)" "$(added perf)")" '<=' 0.33
		row "the same for watch" "$(ratio "$(added watch)" "$(added perf)")" '<=' 0.1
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
	kill "$idler"
	expect_that "$(counted events idle.data) < 10"
	table 'The same load, outside the target'
	row 'ns added to a switch, with its wake' "$(median <outsider.ns)" '<=' 300
	row 'the same with --no-follow' "$(median <outsider--no-follow.ns)" '<=' 300
}

# compare_throughput TITLE UNIT LOAD. `LOAD TRACER` prints the work a second under that tracer.
# Each traced run is set against the untraced ones on either side of it.
compare_throughput() {
	local tracer round before during after
	rm -f ./*.lost untraced
	"$3" none >rate
	after=$(<rate)
	for ((round = 0; round < 4 * RUNS; round++)); do
		for tracer in "${tracers[@]:1}"; do
			before=$after
			"$3" "$tracer" >rate
			during=$(<rate)
			"$3" none >rate
			after=$(<rate)
			calc "100 * (1 - 2 * $during / ($before + $after))" >>"$tracer.lost"
			echo "$after" >>untraced
		done
		expect_sound_capture
	done
	table "$1"
	row "$2 a second, untraced" "$(median <untraced)"
	row 'events a second' "$(calc "$(counted events) / $(wakechain dump | tail -n 1 | cut -d ' ' -f 1)")"
	row '% of throughput lost under wakechain record' "$(median <wakechain.lost)" '<=' 8
	row '  its standard error' "$(median_error <wakechain.lost)"
	row '% of throughput lost under wakechain watch' "$(median <watch.lost)" '<=' 5
	row '  its standard error' "$(median_error <watch.lost)"
	if [ -e baseline.lost ]; then
		row '% of throughput lost under the baseline' "$(median <baseline.lost)"
		row '  its standard error' "$(median_error <baseline.lost)"
	fi
	[ -e perf.lost ] || return 0
	row '% of throughput lost under perf record -g' "$(median <perf.lost)" '>' "$(median <wakechain.lost | xargs printf %.1f)"
	row '  its standard error' "$(median_error <perf.lost)"
	row "times smaller than perf's file" "$(ratio "$(stat -c %s perf.data)" "$(stat -c %s wakechain.data)")" '>=' 25
}

# Each of pgbench's transactions takes a new id.
transactions_a_second() {
	local now='select extract(epoch from clock_timestamp()), txid_current()'
	psql -h "$PG" -U bench -qAt -F ' ' -c "$now" -c 'select pg_sleep(1)' -c "$now" postgres |
		xargs | awk '{ print ($4 - $2) / ($3 - $1) }'
}

# The tracer attaches to the server and the clients, which run all along.
postgres_under() {
	local settled=(bash -c 'sleep 0.3 && transactions_a_second')
	case $1 in
	none) transactions_a_second ;;
	perf) with_tracefs perf record -q -g "${EVENTS[@]}" -o perf.data -p "$pids" -- "${settled[@]}" ;;
	baseline) PATH=$BASELINE:$PATH start_recorder -p "$pids" -o baseline.data && "${settled[@]}" && stop_recorder INT ;;
	watch) start_watcher -p "$pids" --slower-than 5s --stalled 5s && "${settled[@]}" && stop_watcher ;;
	wakechain) start_recorder -p "$pids" && "${settled[@]}" && stop_recorder INT ;;
	esac
}

has_clients() { pgrep -c -P "${postmaster:?}" -f 'bench postgres' | grep -qx 8; }

bench_postgres() {
	compgen -G '/usr/lib/postgresql/*/bin/pgbench' >/dev/null || { note "PostgreSQL is not installed" && return; }
	start_postgres
	spawn "$TESTDATA/workloads/pg.sh" bench "$PG" 100000 >/dev/null
	local clients=$! pids
	wait_until has_clients
	pids=$clients,$postmaster,$(pgrep -d, -P "$postmaster" -f 'bench postgres|writer|checkpointer')
	export -f transactions_a_second
	compare_throughput 'pgbench, 8 clients on one row' transactions postgres_under
	kill "$clients"
	"$TESTDATA/workloads/pg.sh" stop "$PG"
}

builds_a_second() {
	local start=$EPOCHREALTIME
	env -u MAKEFLAGS CCACHE_DISABLE=1 make -s -B -j2 -C "$ROOT" "BUILD=$PWD/objects" \
		"$PWD"/objects/obj/lib{base,capture}.a >/dev/null
	awk "BEGIN { print 1 / ($EPOCHREALTIME - $start) }"
}

build_under() { "under_$1" bash -c builds_a_second; }

bench_build() {
	export ROOT
	export -f builds_a_second
	compare_throughput 'make -j2 of two of our libraries' builds build_under
	[ -e perf.lost ] || return 0
	wakechain record -F 0 -- bash -c builds_a_second >rate 2>summary
	row '  the same without CPU samples, as perf is' "$(ratio "$(stat -c %s perf.data)" "$(stat -c %s wakechain.data)")" '>=' 25
}

for part in ${PARTS:-pingpong outsider postgres build}; do "bench_$part"; done
