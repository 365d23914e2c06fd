# shellcheck shell=bash
# offcputime, offwaketime and wakeuptime, on workloads with known answers.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"
source "$ROOT/tests/record.sh"

# The row of ./out that ends in the largest value among those that match.
largest_row() { awk -v RS= -v pattern="$1" '$0 ~ pattern { row = $0 } END { print row }' out; }

start_sleeper() {
	spawn sleep 100
	sleeper=$!
	wait_until grep -q sleep "/proc/$sleeper/comm"
	wait_until is_asleep "$sleeper"
}

test_folded_lines_have_whole_stacks_and_the_known_time() {
	need_bpf
	wakechain offcputime -f -d -o out --stack-storage-size 1 -- "$WORKLOADS/relay" 10 20
	local slept
	slept=$(total out '^backend;_start;.*;main;run_backend;slow_lookup;.*nanosleep;-;.*;do_nanosleep;.*schedule ')
	expect_that "$slept >= 180000 && $slept <= $(total out '^backend;')"
	expect_no_match out 'Tracing|\[truncated\]|bpf_'
	expect_equal "$(sed 's/ [0-9]*$//' out | sort | uniq -d)" ""
	awk '{ print $NF }' out | sort -nc
}

test_a_sleep_across_the_start_and_the_end_counts_in_bccs_layout() {
	need_bpf
	start_sleeper
	wakechain offcputime -d -p "$sleeper" 0.5 >out
	expect_equal "$(head -n 2 out)" "Tracing off-CPU time (us) of PIDs $sleeper by user + kernel stack for 0.5 secs."
	largest_row nanosleep >row
	expect_equal "$(grep -A 1 -x '    --' row | tail -n 1)" "    clock_nanosleep"
	expect_equal "$(tail -n 2 row | head -n 1)" "    -                sleep ($sleeper)"
	expect_match row '^        [0-9]+$'
	expect_that "$(tail -n 1 row) >= 500000"
	wakechain offcputime -K -s -t "$sleeper" 0.05 >out
	expect_match out '^    hrtimer_nanosleep\+0x[0-9a-f]+$'
	expect_no_match out __libc_start_main
}

test_intervals_share_out_a_long_sleep() {
	need_bpf
	need jq
	start_sleeper
	wakechain offcputime --json -U -i 0.2 -p "$sleeper" 0.6 >out
	expect_equal "$(lines stack 'map(.us)[:2] | join(" ")')" "200000 200000"
	expect_equal "$(lines stack 'length')" 3
	expect_equal "$(lines stack '.[0] | [.comm, .tid, .user_stack[-1], (.kernel_stack | length)] | join(" ")')" \
		"sleep $sleeper clock_nanosleep 0"
	expect_equal "$(lines end '.[0].lost')" 0
}

test_lengths_and_states_choose_the_waits() {
	need_bpf
	local name
	for name in brief long; do ln -s "$(command -v sleep)" "$name"; done
	local both=(-- sh -c './brief 0.01; ./long 0.6')
	wakechain offcputime -f -m 500000 -o out "${both[@]}"
	expect_match out '^long;.*nanosleep'
	expect_no_match out '^brief;'
	wakechain offcputime -f -M 500000 --state 1 -o out "${both[@]}"
	expect_match out '^brief;.*nanosleep'
	expect_no_match out '^long;.*do_nanosleep'
	wakechain offcputime -f --state 2 -o out -- ./brief 0.01
	expect_no_match out do_nanosleep
}

test_preemptions_count_with_their_user_stacks() {
	need_bpf
	wakechain offcputime -f --state 0 -o out -- "$WORKLOADS/rivals" hog 200 >/dev/null
	expect_that "$(total out '^hog-[12];[^[]*start_thread;') >= 100000"
	expect_no_match out 'do_wait|futex_wait;'
}

test_offwaketime_names_the_waker_and_never_a_bystander() {
	need_bpf
	need taskset
	ln -s "$(command -v bash)" bystander
	spawn taskset -c 0 ./bystander -c 'while :; do :; done'
	wakechain offwaketime -f -o out -- taskset -c 0 "$WORKLOADS/relay" 10 20
	expect_that "$(total out '^client;_start;.*;ask_proxy;.*pipe_read;.*;--;try_to_wake_up;.*pipe_write;.*;answer_client;.*;_start;proxy ') >= 170000"
	expect_that "$(total out '^backend;.*;slow_lookup;.*;--;.*hrtimer_wakeup;.*;\[irq:timer\] ') >= 170000"
	expect_no_match out bystander

	wakechain offwaketime -d -o out -- "$WORKLOADS/relay" 2 20
	expect_equal "$(head -n 1 out)" "Tracing blocked time (us) by user + kernel off-CPU and waker stack... Hit Ctrl-C to end."
	largest_row 'answer_client.*ask_proxy' | grep -E 'waker:|target:|_start$|^    -|try_to_wake_up' | sed 's/ [0-9]*$//' >row
	printf '    %s\n' 'waker:           proxy' _start - try_to_wake_up '--               --' - _start \
		'target:          client' | diff - row
}

test_wakeuptime_sums_sleeps_under_the_wakers_kernel_stack() {
	need_bpf
	wakechain wakeuptime -f -o out -- "$WORKLOADS/relay" 10 20
	expect_that "$(total out '^proxy;.*pipe_write;.*;try_to_wake_up;client ') >= 170000"
	expect_that "$(total out '^\[irq:timer\];.*hrtimer_wakeup;.*backend ') >= 170000"
	expect_no_match out '_start;|\[preempted\]'

	wakechain wakeuptime -o out -- "$WORKLOADS/relay" 2 20
	largest_row 'client.*pipe_write' >row
	expect_equal "$(head -n 1 row)" "    target:          client"
	expect_match row '^    [0-9a-f]{16} try_to_wake_up\+0x[0-9a-f]+$'
	expect_equal "$(tail -n 2 row | head -n 1)" "    waker:           proxy"
	expect_equal "$(tail -n 1 out)" Detaching...
}

test_flags_that_contradict_are_refused_as_bcc_does() {
	expect_status 1 wakechain offcputime -f -s
	local arguments
	for arguments in '-k -U' '-U -K' '-p 1 -t 1' '-u -k' '-m 0' '-m 9 -M 8' '--state x' '1 2'; do
		# shellcheck disable=SC2086 # each is a list of words
		expect_status 2 wakechain offcputime $arguments
	done
	expect_status 2 wakechain offwaketime -s
	expect_status 2 wakechain wakeuptime -p 1 --useronly
}

test_the_whole_machine_by_kind_of_thread() {
	need_guest
	start_sleeper
	wakechain offcputime -f -k 0.5 >out
	expect_match out '^kthreadd;'
	expect_no_match out '^(sleep|swapper)'
	wakechain offcputime -f -u 0.5 >out
	expect_that "$(total out '^sleep;.*clock_nanosleep') >= 500000"
	expect_no_match out '^(kthreadd|wakechain-)'
}
