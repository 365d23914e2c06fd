#!/usr/bin/env bash
# How `wakechain collapse` scales, on generated captures whose answers are known.
# EVENTS is the size of the smaller captures; HUGE that of the largest, or 0 to leave it out.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
EVENTS=${EVENTS:-500000}
HUGE=${HUGE:-100000000}

# enter NAME SHAPE THREADS EVENTS
enter() {
	make-capture "$2" "$3" "$4" "$1.data" >"$1.truth"
	contender "$1" wakechain collapse --unit ns "$1.data"
}

# The sums pass 2^53, so the shell adds them and not awk.
exact_total() {
	local sum=0 value
	while read -r value; do ((sum += value)); done < <(grep -e "$2" "$1" | sed 's/.* //')
	echo "$sum"
}

check() {
	expect_equal "$(exact_total "$1.out" '') $(exact_total "$1.out" '\[irq:timer\]')" "$(cat "$1.truth")"
}

# Unlike time, this does not depend on the caches or on who else uses them.
instructions() {
	valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null \
		wakechain-collapse "$1.data" 2>&1 >/dev/null | awk '/I +refs/ { gsub(",", ""); print $NF }'
}

# scale SHAPE THREADS LABEL
scale() {
	enter small "$1" $(($2 / 10)) "$EVENTS"
	enter large "$1" "$2" $((EVENTS * 10))
	race
	check small
	check large
	row "$3: CPU time" "$(ratio "$(cpu large)" "$(cpu small)")" '<=' 12
	[ -z "$counting" ] || row "$3: instructions" "$(ratio "$(instructions large)" "$(instructions small)")"
	row "$3: memory" "$(ratio "$(peak_mb large)" "$(peak_mb small)")" '<=' 12
	row "$3: ns an event" "$(calc "$(cpu large) * 1e8 / $EVENTS")"
}

counting=
if peer valgrind; then counting=yes; fi
table "Collapse: ten times $EVENTS events and ten times the threads"
scale pairs 2000 '2,000 threads in pairs'
scale sleepers 5000 '5,000 sleepers behind one waker'
scale queue 1000 '1,000 threads queued on one lock'
scale tangle 1000 'The same from three places'

table 'Collapse: one pair of threads'
enter short pairs 2 300000
race
check short
row '300,000 events: milliseconds' "$(calc "$(wall short) * 1000")"
if ((HUGE)); then
	enter huge pairs 2 "$HUGE"
	race 1
	check huge
	row "$HUGE events: seconds" "$(wall huge)"
	row "$HUGE events: peak MB" "$(peak_mb huge)" '<' 4000
fi
