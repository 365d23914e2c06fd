#!/usr/bin/env bash
# From a raw capture to folded chains (symbolize, then collapse), beside `perf script` alone on
# `perf record -g` of the same load. perf traces only the load's own processes.
source "$(dirname "$0")/lib.bash"
need_bpf
PG=$TESTDATA/workloads/pg.sh

# perf needs tracefs, which gets mounted where only perf sees it. Its cache stays in this folder.
perf_record() {
	HOME=$PWD unshare --mount sh -c \
		'[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
		exec perf record -q -g -m 32M -e sched:sched_switch -e sched:sched_waking "$@"' sh "$@"
}

fold() { wakechain symbolize -o named.data "$@" && wakechain collapse named.data; }
export -f fold

# compare TITLE TARGET REGEX: races on wakechain.data and perf.data. Our lines must match REGEX.
compare() {
	contender ours fold
	contender no-inline fold --no-inline
	contender symbolize wakechain symbolize -o named.data
	if peer perf; then contender perf env HOME="$PWD" perf script; fi
	race
	expect_match ours.out "$3"

	table "Symbolize and collapse: $1"
	row 'events' "$(wakechain dump named.data | grep -cE '^[-0-9.]+ (switch|wake) ')"
	row 'symbolize, ms' "$(calc "1000 * $(wall symbolize)")"
	row 'symbolize and collapse, ms' "$(calc "1000 * $(wall ours)")"
	row 'the same with --no-inline, ms' "$(calc "1000 * $(wall no-inline)")"
	peer perf || return 0
	expect_match perf.out 'try_to_wake_up'
	row "events in perf's file" "$(grep -cE 'sched:sched_(switch|waking):' perf.out)"
	row 'perf script, ms' "$(calc "1000 * $(wall perf)")"
	row 'times as fast as perf script' "$(ratio "$(wall perf)" "$(wall ours)")" '>=' "$2"
	row 'the same in CPU time' "$(ratio "$(cpu perf)" "$(cpu ours)")" '>=' "$2"
}

ping_pong() {
	wakechain record -- "$WORKLOADS/pingpong" 100000 >load.log 2>&1
	if peer perf; then perf_record -- "$WORKLOADS/pingpong" 100000 >load.log; fi
	compare 'two threads on pipes' 20 '^pong;.*;echo;.*;read;.*pipe_read;.*;--;.*pipe_write;'
}

# Both tools trace the server during one run of pgbench.
postgresql() {
	local server
	server=$("$PG" start pg 2>pg.log) || skip "its PostgreSQL part needs PostgreSQL: $(tail -n 1 pg.log)"
	defer "$PG" stop pg
	rm -f wakechain.data perf.data
	wakechain record -p "$server" 2>record.log & # at the latest, it ends with the server
	local recorder=$! load=("$PG" bench pg 5)
	wait_until test -s wakechain.data
	if peer perf; then load=(perf_record -p "$server" -- "${load[@]}"); fi
	"${load[@]}" >load.log
	kill -INT $recorder
	wait $recorder
	"$PG" stop pg
	compare PostgreSQL 10 'XactLockTableWait;.*;--;'
}

ping_pong
postgresql
