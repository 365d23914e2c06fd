# shellcheck shell=bash
# explain names processes as their owners know them, and code by its lines; and secrets stay out.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

KITCHEN=$WORKLOADS/kitchen

test_a_title_is_told_as_it_was_during_the_wait() {
	prepare
	start_ready "$KITCHEN" titled pot 'kitchen: table 7 soup --pin=hunter2' padding padding
	local holder=$!
	spawn bash -c "while :; do $WORKLOADS/hoarder want flock pot >/dev/null; sleep 0.03; done"
	explain -p $! -d 1
	expect_summary "held by kitchen: table 7 soup \(pid $holder\), which was sleeping in clock_nanosleep under simmer"
}

test_siblings_are_told_apart_by_their_files_and_tools_by_their_script() {
	prepare
	need gzip
	head -c 20M /dev/urandom >large.bin
	echo small >small.bin
	explain -- "${urgent[@]}" sh -c 'gzip -9 small.bin; gzip -9 large.bin'
	expect_summary '^gzip large.bin \(pid [0-9]+\) was running on a CPU'
	expect_json '.causes[0] | .program == "gzip" and .jobs[0].name == "gzip large.bin"'

	echo 'sleep 0.3; true' >await_oven.sh
	explain -- "${urgent[@]}" sh -c 'sh await_oven.sh; true'
	expect_summary '^sleep \(pid [0-9]+\), run by sh await_oven.sh \(pid [0-9]+\), was sleeping'
}

# Prints all that wakechain can be made to say of the capture.
every_output() {
	local format
	wakechain dump
	wakechain explain
	wakechain explain --json
	wakechain collapse --view wall
	wakechain diff --json wakechain.data wakechain.data
	wakechain report -o picture.svg
	cat picture.svg
	wakechain report -o - --keep-idle
	for format in perfetto pprof; do wakechain export --format $format -o - | gzip -dcf; done
}

# record_with_secrets OPTION...: in arguments, in titles and in the environment, of targets and outsiders.
record_with_secrets() {
	echo 'sleep 0.3; true' >recipe.sh
	PASSWORD=hunter0 wakechain record "$@" -- sh -c "$WORKLOADS/hoarder want flock pot hunter1
		sh recipe.sh -phunter2 --password=hunter3 db://cook:hunter4@host hunter5 recipe.sh=hunter6" >out 2>errors
	every_output >everything 2>&1
}

test_planted_passwords_reach_no_output() {
	prepare
	local title
	for title in 'kitchen: soup --password hunter7' 'kitchen: soup pin=hunter8 more' 'kitchen: soup db://hunter9'; do
		start_ready "$KITCHEN" titled pot "$title" padding padding
	done
	record_with_secrets
	expect_no_match everything hunter
	expect_match everything 'sh recipe.sh'
	expect_match everything 'kitchen: soup'

	record_with_secrets --no-args
	expect_no_match everything 'hunter|recipe|soup'
	expect_match everything '"program": ?"sleep"'

	record_with_secrets --args
	expect_match everything 'sh recipe.sh -phunter2 --password=hunter3'
	expect_match everything 'kitchen: soup .*hunter[789]'
	expect_no_match everything hunter0
}

test_an_argument_sets_off_no_automount() {
	prepare
	need unshare
	[ -z "${WAKECHAIN_GUEST:-}" ] || find "$GUEST_MODULES/.." -name 'autofs4.ko*' -exec busybox insmod {} ';'
	grep -qw autofs /proc/filesystems || skip "needs autofs"
	mkfifo requests
	mkdir auto
	exec 7<>requests
	# No daemon answers, so a lookup would leave its request in the pipe, and hang.
	# shellcheck disable=SC2016 # the inner shell expands it
	expect_status 0 timeout 20 unshare -m sh -c 'mount -t autofs -o fd=7,pgrp=1,minproto=5,maxproto=5,indirect none auto &&
		wakechain record -- sh -c "sleep 0.3; true" auto/share/file "$PWD/auto/other"'
	! read -r -t 0 -u 7 || fail "the automounter was asked"
}

test_lines_are_always_stored_and_shown_in_frames_only_on_request() {
	prepare
	start_ready "$KITCHEN" crew
	explain -p $! -d 0.4
	local line
	line=$(grep -n 'usleep(milliseconds' "$TESTDATA/workloads/kitchen.c" | cut -d : -f 1)
	wakechain symbolize
	wakechain explain --json >answer.json
	expect_json ".causes[0] | .source == \"kitchen.c:$line\" and (.stack | index(\"simmer\"))"
	wakechain explain --json --lines >answer.json
	expect_json ".causes[0].stack | index(\"simmer:kitchen.c:$line\")"
	wakechain collapse >plain
	expect_no_match plain 'kitchen\.c'

	wakechain run -p $! -d 0.3 --lines --json --match simmer -o lines.folded >answer.json 2>errors
	expect_json "(.causes[0].stack | index(\"simmer:kitchen.c:$line\")) and .filters == \"--match simmer\""
	expect_match lines.folded ";simmer:kitchen.c:$line;"
}

test_merged_threads_have_their_real_names_in_prose() {
	prepare
	start_ready "$KITCHEN" crew
	explain -p $! -d 0.4
	expect_summary 'cook [123] of 3'
	expect_no_match answer '^[^C].*cook_#'
	expect_json '.causes[0].thread == "cook_#_of_#"'
}

test_a_busy_server_that_switches_often_has_its_hot_function_named() {
	prepare
	spawn "$KITCHEN" busy >ready
	wait_until test -s ready
	wakechain record -p $! -d 1 2>errors
	wakechain explain --json --keep-idle >answer.json
	wakechain explain >answer
	expect_match answer 'chop_onions \(workload.h:[0-9]+\)|burn_microseconds \(workload.h:[0-9]+\)'
	wakechain collapse --view cpu >running
	expect_that "$(total running ';cook;chop_onions;') > 0.8 * $(total running)"
	wakechain collapse >chain
	expect_that "$(total chain ';chop_onions;.*\[running\]') > 0.8 * $(total chain ';busy;.*--;.*\[running\]')"
}

test_missing_names_are_one_line_after_the_answer() {
	prepare
	need strip
	strip -o bare "$WORKLOADS/hoarder"
	wakechain run -- ./bare timed 100 >all 2>&1
	wakechain record -- ./bare timed 100 2>errors
	wakechain explain >explained 2>&1
	local file
	for file in all explained; do
		expect_equal "$(grep -c 'no name\|stripped\|debug' $file)" 1
		sed '/^Closer: /q' $file >before
		expect_no_match before 'no name|stripped|debug'
	done
}
