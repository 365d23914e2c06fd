#!/usr/bin/env bash
# Replaying perf's scheduler events, beside gawk running stackcollapse-perf-sched.awk.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
MEGABYTES=${MEGABYTES:-200}

for kind in repetitive varied; do
	perf-text sched $kind "$MEGABYTES" unsorted >in.txt
	sort unsorted >expected
	sync in.txt unsorted expected
	with_gawk=
	if peer gawk && peer stackcollapse-perf-sched.awk; then with_gawk=1; fi
	for ((round = 0; round < RUNS; round++)); do
		timed dropin wakechain stackcollapse-perf-sched -v record_wake_stack=1 in.txt
		timed wake wakechain collapse --view wake in.txt
		if [ -n "$with_gawk" ] && ((round % 2 == 0)); then
			timed gawk gawk -f "$(command -v stackcollapse-perf-sched.awk)" -v record_wake_stack=1 in.txt
		fi
	done
	cmp dropin.out expected
	grep -F ';--;' wake.out | sed 's/;--;/;/' | sort | cmp - expected
	[ -z "$with_gawk" ] || sort gawk.out | cmp - expected

	table "Replaying $MEGABYTES MB of $kind scheduler events into $(wc -l <expected) lines, on $(nproc) CPUs"
	for entry in dropin:stackcollapse-perf-sched 'wake:collapse --view wake'; do
		name=${entry%%:*}
		row "MB/s of ${entry#*:}" "$(ratio "$MEGABYTES" "$(wall "$name")")"
		row '  peak memory, MB' "$(peak_mb "$name")"
		[ -n "$with_gawk" ] || continue
		row '  times as fast as gawk' "$(ratio "$(wall gawk)" "$(wall "$name")")" '>=' 50
		row '  the same in CPU time' "$(ratio "$(cpu gawk)" "$(cpu "$name")")"
	done
	[ -z "$with_gawk" ] || row 'MB/s of gawk' "$(ratio "$MEGABYTES" "$(wall gawk)")"
	rm ./*
done
