# shellcheck shell=bash
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"

# Some virtual machines withhold the switches of a task of their own, which may preempt a hog. The
# kernel has then counted more waits than any tracer saw; a hog has at least one more after it looks.
lacks_a_wait() {
	local tid waits
	while read -r tid waits _; do
		(($(lines wait "map(select(.tid == $tid)) | length") > waits)) || return 0
	done <truth
	return 1
}

test_two_hogs_on_one_cpu_wait_for_each_other() {
	need_bpf
	need jq
	for _ in {1..6}; do
		wakechain runqslower --json -o out 0 -- "$WORKLOADS/rivals" hog 150 >truth
		lacks_a_wait || break
	done
	expect_equal "$(wc -l <truth)" 2
	local tid waits wait_ns
	while read -r tid waits wait_ns; do
		# Up to the wait at which the kernel's own account was read, the two agree.
		# Not so under emulation, which can stall for long between their two readings of the clock.
		[[ $waits != 0 && -z ${WAKECHAIN_GUEST:-} ]] || continue
		expect_that "$(lines wait "map(select(.tid == $tid).ns)[:$waits] | add / $wait_ns - 1 | fabs") < 0.05"
	done <truth
	# Whichever ends last has waited for all that the other burnt.
	expect_that "$(lines wait 'map(select(.comm | startswith("hog")).ns) | add') > 140e6"
	expect_that "$(lines wait 'map(select(.comm == "hog-1" and .previous_comm == "hog-2")) | length') > 0"
	expect_equal "$(lines wait 'map(.comm) | unique | join(" ")')" "hog-1 hog-2 rivals"
	expect_equal "$(lines end '.[0].lost')" 0
	expect_equal "$(jq .version out | sort -u)" 1
}

test_columns_threshold_and_name_prefix() {
	need_bpf
	wakechain runqslower -o out -P -c hog-2 500 -- "$WORKLOADS/rivals" hog 60 >truth
	expect_equal "$(head -n 2 out)" "Tracing run queue latency higher than 500 us
TIME     COMM             TID           LAT(us) PREV COMM        PREV TID"
	tail -n +3 out >rows
	expect_match rows '^[0-9]{2}:[0-9]{2}:[0-9]{2} hog-2 {12}[0-9 ]{6,7} [ 0-9]{14} hog-1 {12}[0-9]+ *$'
	expect_equal "$(awk '$2 != "hog-2" || $4 <= 500' rows)" ""
}

test_a_pid_means_all_threads_and_a_tid_one() {
	need_bpf
	need jq
	hold rivals hog 20
	start_tracer wakechain runqslower --json -p "$held" 0
	release
	wait "$tracer"
	expect_match err 'the target has exited'
	expect_equal "$(lines wait 'map(.tid) | unique | length')" 3

	hold rivals hog 20
	start_tracer wakechain runqslower --json -t "$held" 0
	release
	stop_tracer
	expect_equal "$(lines wait 'map(.tid) | unique | join(" ")')" "$held"
}

test_time_is_that_of_the_event() {
	need_bpf
	need jq
	hold rivals hog 5
	start_tracer wakechain runqslower --json -p "$held" 0
	kill -STOP "$tracer"
	local before after
	before=$(date -u +%FT%T.%6NZ)
	release
	after=$(date -u +%FT%T.%6NZ)
	sleep 0.2
	kill -CONT "$tracer"
	stop_tracer
	expect_equal "$(lines wait "map(select(.tid != $held) | .time > \"$before\" and .time < \"$after\") | unique[]")" true
}

test_a_full_ring_is_reported() {
	need_bpf
	hold rivals bounce 40000
	start_tracer wakechain runqslower --json -p "$held" 0
	kill -STOP "$tracer"
	release
	kill -CONT "$tracer"
	stop_tracer
	expect_match err 'Possibly lost [0-9]+ samples'
	expect_match out '"type":"end","lost":[1-9]'
}

test_whole_machine_has_neither_idle_task_nor_tracer() {
	need_guest
	start_tracer wakechain runqslower --json 0
	"$WORKLOADS/rivals" hog 20 >truth
	stop_tracer
	expect_match out '"comm":"hog-1"'
	expect_match out '"previous_tid":0'
	expect_no_match out "\"tid\":(0|$tracer),"
}

test_wrong_usage() {
	local arguments
	for arguments in soon -5 1.5 '1 2' '-p x' '-p 0' '-p 1,' '-p 1 -- true' -- --nonsense; do
		# shellcheck disable=SC2086 # split on purpose
		expect_status 2 wakechain runqslower $arguments
		expect_match stderr '^wakechain runqslower: '
	done
}
