#!/usr/bin/env bash
# How `wakechain explain` scales, on generated captures whose answers are known.
# EVENTS is the size of the smaller captures.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
need jq
EVENTS=${EVENTS:-500000}

# The first figure that make-capture printed is all off-CPU time.
check() {
	expect_that "$(jq '.total_ns + .idle_ns' "$1.out") == $(cut -d ' ' -f 1 "$1.truth")"
}

# scale SHAPE THREADS LABEL
scale() {
	make-capture "$1" $(($2 / 10)) "$EVENTS" small.data >small.truth
	make-capture "$1" "$2" $((EVENTS * 10)) large.data >large.truth
	contender small wakechain explain --json small.data
	contender large wakechain explain --json large.data
	contender lines wakechain collapse large.data
	race
	check small
	check large
	row "$3: CPU time" "$(ratio "$(cpu large)" "$(cpu small)")" '<=' 12
	row "$3: memory" "$(ratio "$(peak_mb large)" "$(peak_mb small)")" '<=' 12
	row "$3: CPU time over collapse's" "$(ratio "$(cpu large)" "$(cpu lines)")"
}

table "Explain: ten times $EVENTS events and ten times the threads"
scale pairs 2000 '2,000 threads in pairs'
scale sleepers 5000 '5,000 sleepers behind one waker'
scale queue 1000 '1,000 threads queued on one lock'
