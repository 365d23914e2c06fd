#!/usr/bin/env bash
# The recorder at its limits: losses and memory under the hardest loads, and the time to start.
# STRAIN_SECONDS is the length of the longest run (60).
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
source "$ROOT/tests/record.sh"
need_bpf
seconds=${STRAIN_SECONDS:-60}

# strain TITLE COMMAND...: records it, and notes the recorder's resident megabytes each second.
strain() {
	wakechain record -- "${@:2}" >out 2>summary &
	local recorder=$!
	while awk '/^VmRSS/ { print $2 / 1024; found = 1 } END { exit !found }' "/proc/$recorder/status" 2>/dev/null; do
		sleep 1
	done >resident
	wait "$recorder"
	wakechain dump | tail -n 1 >last
	total_of() { grep -Eo " $1=[0-9]+" last | cut -d = -f 2; }
	expect_that "$(total_of whole_user_stacks) >= 0.9 * $(total_of user_stacks)"
	table "$1"
	row 'thousand events a second' "$(calc "$(total_of events) / $(cut -d ' ' -f 1 last) / 1000")"
	row 'events lost' "$(total_of lost_events)" '==' 0
	row '% of user stacks whole' "$(calc "100 * $(total_of whole_user_stacks) / $(total_of user_stacks)")" '>=' 99
	row 'MB resident at most' "$(sort -g resident | tail -n 1)" '<' 200
	row 'MB gained over the second half' "$(awk '{ mb[NR] = $1 } END { print mb[NR - 1] - mb[int(NR / 2)] }' resident)" '<' 4
}

# shellcheck disable=SC2016 # the inner shell expands it
strain "A ping-pong on every CPU for $seconds s" bash -c \
	'for ((cpu = 0; cpu < $(nproc); cpu++)); do "$0" 2000000000 $cpu "$1" & done; wait' "$WORKLOADS/pingpong" "$seconds"
expect_that "$(total_of events) >= $(awk '{ switches += $3 } END { print 0.99 * switches }' out)"

strain '2,000 threads pass bytes round a ring' "$WORKLOADS/churn" threads 2000 $((seconds * 1000 / 4))
expect_equal "$(wakechain dump | grep -Ec ' wake .* flags=2$')" 2000

strain '500 execs a second' "$WORKLOADS/churn" execs 500 $((seconds * 1000 / 2))
expect_that "$(cat out) >= 0.95 * 500 * $seconds / 2"
fold offcpu --view offcpu --match nap
expect_that "$(total offcpu '^exe;_start;') >= 0.99 * $(total offcpu)"

strain 'Stacks that never repeat' "$WORKLOADS/churn" stacks 60 $((seconds * 1000 / 2))

# It prints and starts afresh whenever it holds too much, so a longer run needs no more.
for turns in 1 2; do
	timed "offcputime-$turns" wakechain offcputime -f -o rows -- "$WORKLOADS/churn" stacks 200 $((turns * seconds * 1000 / 4))
	expect_that "$(total rows ';wander;usleep;') > $turns * $seconds * 1e6 / 4 / 10"
done
table 'offcputime on stacks that never repeat'
row 'MB resident at most' "$(peak_mb offcputime-2)"
row 'the same, as a share of a run half as long' "$(ratio "$(peak_mb offcputime-2)" "$(peak_mb offcputime-1)")" '<' 1.2

for ((round = 0; round < 2 * RUNS; round++)); do
	before=$EPOCHREALTIME
	calc "($(wakechain record -- date +%s.%N 2>summary) - $before) * 1000"
done >start.ms
table 'Starting'
row 'ms until the command runs' "$(median <start.ms)" '<=' 300
