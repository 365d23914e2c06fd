# shellcheck shell=bash
# explain on live workloads with a planted cause, which must come first.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

test_a_lock_holder_that_sleeps() {
	prepare
	explain -- "${planted[@]}" lock 8
	expect_first timer locker sleep_with_lock
	expect_json '.mode == "command" and .total_ns == .duration_ns and .total_ns > 32 * 10e6'

	spawn "${planted[@]}" lock 100000
	wait_until has_threads $! 14
	explain -p $! -d 0.4
	expect_first timer locker sleep_with_lock
	expect_json '.waits[0] | .for == "a mutex" and .queue_max == 3 and (.objects[0].name | test("^0x"))'
	expect_json '.causes[0] | .others_ns > 2 * .own_ns'
	expect_json '.idle[0].name == "helper in take_jobs" and .idle_ns > 8 * .duration_ns'
	expect_match answer "^locker \(in planted, pid $!\) waited for a mutex in queue_on_lock \(planted.c:[0-9]+\), held by locker"

	wakechain explain --json --keep-idle >answer.json
	expect_json '.idle_ns == 0 and .waits[0].threads[0].name == "helper"'
}

test_a_slow_fsync() {
	prepare
	(($("${planted[@]}" fsync 5) >= 60)) || skip "needs a folder on a disk that takes time"
	# On a journalled file system, some of the chains end in its kernel thread.
	explain -- "${planted[@]}" fsync 50
	expect_json '.causes[0] | .kind == "disk" and (.text | test("fdatasync under save_log"))'

	spawn "${planted[@]}" fsync 2000
	wait_until has_threads $! 5
	explain -p $! -d 0.3
	# A busy disk can keep one call until the recording is over, and that chain has no end.
	expect_json '.causes[0] | (.kind == "disk" or (.text | test("stuck waiting for the disk"))) and
		(.text | test("fdatasync under save_log"))'
	expect_json ".causes[0].objects[0].name | test(\"/[a-d]$\")"
}

test_the_slowest_stage_of_a_pipeline() {
	prepare
	explain -- "${planted[@]}" pipeline 25 3
	expect_first cpu squeezer burn

	spawn "${planted[@]}" pipeline 3000 0
	explain -p $! -d 0.3
	expect_first cpu squeezer burn
}

test_tar_gzip_sha256sum() {
	prepare
	need tar gzip sha256sum
	head -c 8M /dev/urandom >noise
	explain -- "${urgent[@]}" sh -c 'tar cf - noise | gzip | sha256sum'
	expect_first cpu gzip
}

test_the_slower_of_two_children() {
	prepare
	explain -- "${planted[@]}" children 30
	expect_first timer slow
	expect_json '[.causes[] | select(.kind == "timer" and .thread == "quick").ns] | add // 0 | . < 120e6'
}

test_a_cpu_hog_next_door() {
	prepare
	local cpu
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	spawn "${most_urgent[@]}" "$WORKLOADS/planted" hog 6000 "$cpu"
	explain -- "${planted[@]}" victim 30 "$cpu"
	expect_first runqueue victim
	expect_json '.causes[0].cpu_holders[0].name == "hog"'

	spawn "${planted[@]}" victim 20000 "$cpu"
	explain -p $! -d 0.5
	expect_first runqueue victim
	expect_json '.causes[0].cpu_holders[0].name == "hog"'
}

test_a_slow_loopback_server() {
	prepare
	spawn "${planted[@]}" server >port
	local server=$!
	wait_until test -s port
	explain -- "${planted[@]}" client 15 "$(<port)"
	expect_first timer server look_up_answer
	expect_json ".causes[0].routes[0].name | test(\"tcp 127.0.0.1:$(<port)\")"

	spawn "${planted[@]}" client 100000 "$(<port)"
	explain -p $! -d 0.4
	expect_first timer server look_up_answer
	expect_json '.waits[0] | .threads[0].name == "client" and .wakers[0].name == "server"'

	explain -p $server -d 0.4
	expect_first timer server look_up_answer
	expect_json '.waits | all(.for != "a connection" and .for != "data from a socket")'
}

test_a_deadlock() {
	prepare
	local cycle='(.deadlocks | length) == 1 and ([.deadlocks[0].cycle[].thread] | sort) == ["left", "right"]'
	may_fail=yes explain -- timeout 0.4 "${planted[@]}" deadlock 100000
	expect_first unknown 'left|right' take_both
	expect_json "$cycle"

	spawn "${planted[@]}" deadlock 100000
	wait_until has_threads $! 12
	explain -p $! -d 0.3
	expect_first unknown 'left|right' take_both
	expect_json "$cycle"
	expect_match answer '^Deadlock: 2 threads'
	expect_match answer 'left \([0-9]+\) waits in take_both \(planted.c:[0-9]+\) for mutex 0x[0-9a-f]+, held by right'
}

test_an_idle_pool_is_no_cause() {
	prepare
	spawn "${planted[@]}" pool 100000
	wait_until has_threads $! 10
	explain -p $! -d 0.3
	expect_json '.idle_ns > 9 * .duration_ns and .total_ns < .duration_ns'
}

test_diff_finds_the_cause_that_grew() {
	prepare
	explain -- "${planted[@]}" children 10
	mv wakechain.data short.data
	explain -- "${planted[@]}" children 40
	wakechain diff --json short.data wakechain.data >answer.json
	expect_json '.scale == "none" and (.causes[0] | .thread == "slow" and .change > 150e6)'
}
