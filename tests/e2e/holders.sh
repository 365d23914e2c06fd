# shellcheck shell=bash
# Waits that nothing ends, or that time out and are tried again: explain goes on from the holder.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

HOARDER=$WORKLOADS/hoarder
FORGETFUL='which was sleeping in clock_nanosleep under forget_to_release \(hoarder.c:[0-9]+\)'

# wait_for_file_lock KIND want|poll: the lock is taken before the recording, and outlasts it.
wait_for_file_lock() {
	start_ready "$HOARDER" keep "$1" "$1.db"
	local holder=$!
	start_ready "$HOARDER" "$2" "$1" "$1.db"
	explain -p $! -d 0.5
	expect_summary "^hoarder $1.db \(pid $!\) waited for a file lock on .*/$1.db in (lock|poll)_ledger" \
		"held by hoarder $1.db \(pid $holder\), $FORGETFUL"
	expect_json ".causes[0] | .processes[0].pid == $holder and .processes[0].parent_pid == $BASHPID"
}

test_the_holder_of_each_kind_of_file_lock_is_found() {
	prepare
	for kind in flock posix ofd; do
		wait_for_file_lock $kind want
		wakechain collapse >chain
		expect_match chain ';lock_ledger;.*\[never woken\] '
		expect_no_match chain forget_to_release
	done
	wakechain report -o picture.svg
	expect_match picture.svg forget_to_release
}

test_the_holder_is_found_when_the_waiter_polls() {
	prepare
	for kind in flock posix ofd; do
		wait_for_file_lock $kind poll
		expect_json '.waits[0] | .for == "a file lock" and .longest_ns > 10 * 5e6'
	done
}

# A short one for guests. The kernel's structs for locks and sockets differ between series.
test_holders_are_found_in_any_kernel() {
	need_guest
	prepare
	wait_for_file_lock flock want
	wait_for_file_lock ofd poll
	wait_for_server tcp
}

test_a_cycle_of_file_locks_is_a_deadlock() {
	prepare
	start_ready "$HOARDER" cross left right
	local first=$!
	start_ready "$HOARDER" cross right left
	explain -p $first,$! -d 0.5
	expect_summary '^Deadlock: 2 threads' "pid $first\) waits for a file lock on .*/right" \
		"pid $!\) waits for a file lock on .*/left"
	wakechain report -o picture.html
}

test_the_owner_of_a_mutex_is_found_in_another_process() {
	prepare
	start_ready "$HOARDER" shared memory keep
	local holder=$!
	start_ready "$HOARDER" shared memory want
	explain -p $! -d 0.5
	expect_summary 'waited for a mutex in take_shared' "\(pid $holder\), $FORGETFUL"
}

test_the_far_end_of_a_pipe_is_found_in_both_directions() {
	prepare
	mkfifo empty full
	spawn cat empty
	local waiter=$!
	start_ready "$HOARDER" mute empty w
	explain -p $waiter -d 0.5
	expect_summary "^cat \(pid $waiter\) waited .*for data from hoarder \(pid $!\), $FORGETFUL"

	spawn dd if=/dev/zero of=full
	waiter=$!
	start_ready "$HOARDER" mute full r
	explain -p $waiter -d 0.5
	expect_summary "^dd \(pid $waiter\) waited for room in a pipe.*, read by hoarder \(pid $!\), $FORGETFUL"
}

# wait_for_server PLACE: which has the request before the recording, and never answers.
wait_for_server() {
	rm -f address
	spawn "$WORKLOADS/outsider" serve "$1" 100000 >address
	local server=$!
	wait_until test -s address
	spawn "$WORKLOADS/outsider" ask "$(<address)" 1
	wait_until grep -q nanosleep "/proc/$server/wchan"
	explain -p $! -d 0.5
	expect_summary "for data from serve \(in outsider, pid $server\), which was sleeping .* under think_it_over"
}

test_the_far_end_of_a_local_socket_is_found() {
	prepare
	wait_for_server tcp
	wait_for_server "$PWD/socket"
}

test_threads_on_locks_without_owners_are_stuck_with_their_frames() {
	prepare
	local places=('^Stuck: ' 'never got a semaphore in scan_then_print \(hoarder.c:[0-9]+\)'
		'never got a semaphore in print_then_scan \(hoarder.c:[0-9]+\)')
	start_ready "$HOARDER" semaphores
	explain -p $! -d 0.5
	expect_summary "${places[@]}"
	expect_json '.answer.kind == "stuck" and .causes[0].reason == "stuck"'

	for signal in TERM INT; do
		may_fail=yes explain -- timeout -s $signal 0.6 "$HOARDER" semaphores
		expect_summary "${places[@]}"
		expect_no_match summary timeout
	done
}

test_under_timeout_the_holder_is_the_answer_and_not_the_signal() {
	prepare
	start_ready "$HOARDER" keep flock ledger
	may_fail=yes explain -- timeout 0.6 "$HOARDER" want flock ledger
	expect_summary "waited for a file lock .*\(pid $!\), $FORGETFUL"
	expect_no_match summary timeout
}

test_three_threads_on_one_mutex_are_no_deadlock_without_kernel_names() {
	prepare
	need setpriv
	setpriv --bounding-set -syslog --inh-caps -syslog wakechain record -- timeout 0.5 "$HOARDER" trio >out 2>errors || true
	wakechain dump >records
	grep -Eq '^info .* flags=3$' records || skip "this kernel shows its addresses to everyone"
	wakechain explain --json --waits >answer.json 2>errors
	wakechain explain --waits >answer 2>errors
	expect_json '.deadlocks == []'
	expect_summary 'waited for a mutex in join_queue' forget_to_release
}

# expect_one_wait FUNCTION: the command's wait there is one, and leads to the indexer.
expect_one_wait() {
	expect_first timer indexer rebuild_index
	expect_json '.causes[0].ns > 0.8 * .total_ns'
	wakechain explain --json --waits --keep-idle >answer.json
	expect_json ".waits | any((.stack | index(\"$1\")) and .longest_ns > 250e6)"
	wakechain collapse >apart
	wakechain collapse --join-retries >joined
	expect_that "$(total apart ";$1;.*;indexer;--;.*rebuild_index") < 100000"
	expect_that "$(total joined ";$1;.*;indexer;--;.*rebuild_index") > 250000"
	diff <(wakechain collapse --view offcpu --unit ns) <(wakechain collapse --view offcpu --unit ns --join-retries)
}

test_tries_that_time_out_are_one_wait() {
	prepare
	explain -- "${urgent[@]}" "$HOARDER" timed 300
	expect_one_wait try_patiently
}

test_tries_that_a_signal_interrupts_are_one_wait() {
	prepare
	explain -- "${urgent[@]}" "$HOARDER" alarmed 305
	expect_one_wait read_through_alarms
}

test_the_tries_for_pythons_lock_are_one_wait() {
	prepare
	need python3
	# Multiplying keeps the interpreter's lock, for which the other thread tries every 5 ms.
	explain -- "${urgent[@]}" python3 -c 'import threading, time
def tick():
    while True: time.sleep(0.01)
threading.Thread(target=tick, daemon=True).start()
x = 1 << 3000000
(x - 1) * (x - 3)'
	wakechain explain --json --waits >answer.json
	# Where a virtual machine withholds events, a timer ends the part of the wait before them.
	# shellcheck disable=SC2016 # for jq
	expect_json '.causes as $causes | .waits | any(.longest_ns > 100e6 and (.for | test("interpreter lock")) and
		.ends[0].ns > 0.8 * .ns and ($causes[.ends[0].cause] | .kind == "cpu" and .thread == "python3"))'
}
