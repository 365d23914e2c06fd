#!/usr/bin/env bash
# The live tools beside Debian's libbpf-tools: their totals on one load, and what each adds to its
# cost. Kernel functions need kprobes or fentry, and are timed only in a guest:
#
#   scripts/guest "$(scripts/kernels/fetch 6.12)" -- scripts/bench/live.sh
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/live.sh
source "$ROOT/tests/live.sh"
need_bpf
need jq
PATH=$PATH:/usr/sbin
scale=$([ -z "${WAKECHAIN_GUEST:-}" ] && echo 6 || echo 1)

# start NAME COMMAND...: a tracer, with PID standing for the held workload. The peers do not tell
# when they have attached.
start() {
	mkdir -p "$1"
	cd "$1"
	set -- "${@:2}"
	if [ "$1" = wakechain ]; then
		start_tracer "${@/#PID/$held}"
	else
		start_tracer sh -c 'echo && exec "$@"' peer "${@/#PID/$held}"
		sleep "$((scale == 1 ? 5 : 1))"
	fi
	echo "$tracer" >pid
	cd ..
}

finish() { tracer=$(cat "$1/pid") && cd "$1" && stop_tracer && cd ..; }

# compare_cost TITLE 'WORKLOAD ARG...' 'OUR ARG...' 'PEER ARG...'. The workload prints its own cost.
# The last may be empty.
compare_cost() {
	local name round names=(none ours)
	local -A commands=([ours]="wakechain $3" [theirs]=$4)
	[ -z "$4" ] || ! peer "${4%% *}" || names+=(theirs)
	rm -f ./*.cost
	for ((round = 0; round < RUNS; round++)); do
		for name in "${names[@]}"; do
			# shellcheck disable=SC2086 # split on purpose
			hold $2 && { [ "$name" = none ] || start "$name" ${commands[$name]}; }
			release
			[ "$name" = none ] || finish "$name"
			cat held >>"$name.cost"
		done
	done
	row "$1: ns untraced" "$(median <none.cost)"
	row "$1: ns added" "$(added ours)"
	[ -e theirs.cost ] || return 0
	row "$1: ns added by libbpf-tools" "$(added theirs)"
	row "$1: added cost over theirs" "$(ratio "$(added ours)" "$(added theirs)")" '<=' 1
}
added() { calc "$(median <"$1.cost") - $(median <none.cost)"; }

# compare_total TITLE FUNCTION 'WORKLOAD ARG...' 'OUR ARG...' 'PEER ARG...': both trace one run.
# shellcheck disable=SC2086 # split on purpose
compare_total() {
	peer "${5%% *}" || return 0
	hold $3
	start ours wakechain $4
	start theirs $5
	release
	sleep 0.3
	finish ours
	finish theirs
	row "$1: % apart" "$("$2" ours/out | paste - <("$2" theirs/out) |
		awk '{ apart = 100 * ($1 / $2 - 1); print (apart < 0 ? -apart : apart) }')" '<=' 5
}
waited_us() { awk '$2 ~ /^hog-/ { sum += $4 } END { print sum }' "$1"; }
calls_counted() { awk '$2 == "->" { sum += $5 } END { print sum }' "$1"; }
calls_of_3_ms() { awk '$1 == 2048 { print $5 }' "$1"; }
napped_us() { awk -v RS= '/hrtimer_nanosleep/ { sum += $NF } END { print sum }' "$1"; }

table "Live tools${WAKECHAIN_GUEST:+, emulated, on Linux $(uname -r)}"
compare_total 'run-queue time of two hogs' waited_us 'rivals hog 1000' \
	'runqslower -p PID 100' 'runqslower -p PID 100'
compare_cost 'runqslower, a round trip' "rivals bounce $((10000 * scale))" \
	'runqslower -p PID' 'runqslower -p PID'

compare_total 'off-CPU time of 50 sleeps' napped_us 'calls threads 50' \
	'offcputime -p PID' 'offcputime -p PID'
for tool in offcputime wakeuptime; do
	compare_cost "$tool, a round trip" "rivals bounce $((5000 * scale))" "$tool -p PID" "$tool -p PID"
done

compare_total 'user calls in the bucket of 3 ms' calls_of_3_ms 'calls spin 300 3000' \
	'funclatency -u -p PID :spin_for' 'funclatency -u -p PID :spin_for'
count=$((10000 * scale))
compare_cost 'user function, by a return probe' "calls empty $count" \
	'funclatency -p PID :empty' 'funclatency -p PID :empty'
expect_equal "$(calls_counted ours/out)" "$count"
# This program has an unwinder, so the peer's return probe would be no safe alternative.
compare_cost 'user function, by its exits' "unwinds cost $count" 'funclatency -p PID :may_throw' ''
expect_equal "$(calls_counted ours/out)" "$count"
compare_cost 'user function, by its exits, through a tail call' "unwinds tail-cost $count" \
	'funclatency -p PID :hands_on' ''
expect_equal "$(calls_counted ours/out)" "$count"

[ -n "${WAKECHAIN_GUEST:-}" ] || exit 0
compare_total 'kernel calls' calls_counted 'calls getppid 100000' \
	'funclatency -p PID __task_pid_nr_ns' 'funclatency -p PID __task_pid_nr_ns'
compare_cost 'kernel function' 'calls getppid 200000' \
	'funclatency -p PID __task_pid_nr_ns' 'funclatency -p PID __task_pid_nr_ns'
expect_that "$(calls_counted ours/out) >= 200000"

has kprobe_multi || exit 0
timed many wakechain funclatency -v --json -r '^(__x64_sys|vfs|ksys)_' -- true
functions=$(head -n 1 many.out | jq .functions)
expect_that "$functions >= 500"
row "seconds to attach and detach $functions kernel functions" \
	"$(awk '/ took / { sum += $(NF - 1) } END { print sum }' many.err)" '<' 2
row 'seconds for that whole run, reading kallsyms included' "$(wall many)"
