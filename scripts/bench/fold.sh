#!/usr/bin/env bash
# Folding perf's samples, beside inferno-collapse-perf and stackcollapse-perf.pl.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
MEGABYTES=${MEGABYTES:-200}

for kind in repetitive varied; do
	perf-text samples $kind "$MEGABYTES" unsorted >in.txt
	sort unsorted >expected
	sync in.txt unsorted expected
	entered=()
	for threads in 1 2; do
		contender ours$threads wakechain stackcollapse-perf --threads $threads in.txt
		entered+=("ours$threads")
		peer inferno-collapse-perf || continue
		contender inferno$threads inferno-collapse-perf --nthreads $threads in.txt
		entered+=("inferno$threads")
	done
	contender wc wc -l in.txt
	race
	if peer stackcollapse-perf.pl; then
		contender perl stackcollapse-perf.pl in.txt
		entered+=(perl)
		race 1
	fi
	for name in "${entered[@]}"; do cmp "$name.out" expected; done

	table "Folding $MEGABYTES MB of $kind samples into $(wc -l <expected) lines"
	for threads in 1 2; do
		row "MB/s with $threads thread(s)" "$(ratio "$MEGABYTES" "$(wall ours$threads)")"
		row '  peak memory, MB' "$(peak_mb ours$threads)"
		peer inferno-collapse-perf || continue
		row '  times as fast as inferno' "$(ratio "$(wall inferno$threads)" "$(wall ours$threads)")" '>=' 5
		row '  the same in CPU time' "$(ratio "$(cpu inferno$threads)" "$(cpu ours$threads)")"
		row "  inferno's peak memory, MB" "$(peak_mb inferno$threads)"
	done
	if peer stackcollapse-perf.pl; then row 'MB/s of stackcollapse-perf.pl' "$(ratio "$MEGABYTES" "$(wall perl)")"; fi
	row 'MB/s of wc -l' "$(ratio "$MEGABYTES" "$(wall wc)")"

	timed long wakechain stackcollapse-perf --threads 1 <(cat in.txt in.txt in.txt in.txt)
	expect_equal "$(total long.out)" "$((4 * $(total expected)))"
	row 'growth in memory when the input comes four times' "$(ratio "$(peak_mb long)" "$(peak_mb ours1)")" '<=' 1.2
	rm ./*
done
