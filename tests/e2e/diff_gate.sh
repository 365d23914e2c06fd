# shellcheck shell=bash
# diff as a gate: what matches, what is noise, and when it fails.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

# lines DISK LOCK: folded lines with that much time in each.
lines() { printf 'app;save;fsync;--;[irq:block] %s\napp;pay;lock;--;unlock;db;--;[running] %s\n' "$1" "$2"; }
gate() { expect_status "$1" wakechain diff --scale none --fail-above "${@:2}" before after; }

test_it_fails_when_the_total_or_a_cause_grew_by_more_than_the_share() {
	lines 500 500 >before
	lines 600 500 >after
	gate 0 10
	gate 3 9.9
	expect_match stdout '^The largest change, up from 500 to 600'
	lines 560 560 >after
	gate 3 10%
	lines 700 300 >after
	gate 3 10
	lines 100 500 >after
	gate 0 0
	gate 2 much
}

test_prose_hides_noise_and_json_keeps_it() {
	need jq
	lines 500 500 >before
	lines 505 900 >after
	gate 3 10
	expect_no_match stdout fsync
	gate 3 10 --json
	jq -e '.failed and [.causes[] | [.change, .noise]] == [[400, false], [5, true]]' stdout
}

test_pids_titles_and_lines_do_not_part_a_cause() {
	prepare
	need cc
	local run
	for run in 1 2; do
		mkdir $run
		{
			yes '' | head -n $run || true
			cat "$TESTDATA/workloads/kitchen.c"
		} >$run/kitchen.c
		cc -I"$ROOT" -D_GNU_SOURCE -O1 -g -pthread $run/kitchen.c -o $run/kitchen
		start_ready $run/kitchen titled pot$run "kitchen: table $run" padding padding padding
		wakechain record -p $! -d 0.5 -o $run.data 2>errors
	done
	wakechain diff --json 1.data 2.data >answer.json
	cp answer.json answer
	expect_json '[.causes[] | select(.stack | index("simmer"))] | map(select(.kind == "timer")) |
		length == 1 and (.[0] | .before > 0 and .after > 0 and .program == "kitchen")'
}
