# shellcheck shell=bash
# Goroutines. TEST_GO chooses the toolchain.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

go=${TEST_GO:-go}
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=(./kitchen) kitchen_source=kitchen.go record_flag=--goroutines

# build NAME [FLAG...]
build() {
	need "$go"
	[ "$(uname -m)" = x86_64 ] || skip "goroutines are followed only on x86-64"
	CGO_ENABLED=0 "$go" build "${@:2}" -o "$1" "$PROGRAMS/$1.go"
}

# Go's backtraces leave out the function that the compiler wraps a `go` statement in.
expect_as_told() {
	wakechain collapse --view offcpu --lines --unit ns 2>errors | grep ';time\.Sleep' |
		sed -E 's/;main\.main\.(gowrap|func)[^;]*//' >sleeps
	expect_same_stacks told 'witness\\.go'
	expect_no_match sleeps '\[truncated\]|\[unknown\]'
}

test_stacks_equal_gos_own_as_they_grow_and_move() {
	need_bpf
	build witness
	wakechain record --goroutines -- ./witness >told
	expect_as_told
	wakechain collapse --view wake --tid --match main.deep >woken
	expect_equal "$(grep -Ec ';time\.Sleep;.*\[irq:timer\] ' woken)" 200
}

test_goroutines_that_were_already_parked_are_all_found() {
	need_bpf
	build witness -buildmode=pie
	spawn ./witness asleep >told
	local sleeper=$!
	wait_until has_lines told 2000
	sleep 0.1
	wakechain record --goroutines -p $sleeper -d 0.5
	expect_as_told
	wakechain collapse --tid --match main.forGood >parked
	expect_equal "$(awk '/\[never woken\] / && $NF > 490000' parked | wc -l)" 2000
}

test_a_lock_leads_to_the_line_of_its_holder() {
	build kitchen
	prepare
	explain_kitchen menu
	expect_summary "waited for a read-write lock in main.readMenu $(at menu), held by .*goroutine [0-9]+\\), which was sleeping in .* under main.reprintMenu $(at reprint)"
}

test_a_stripped_program_has_the_same_functions() {
	build kitchen -ldflags='-s -w'
	prepare
	explain_kitchen menu
	expect_summary 'waited for a (read-write lock|mutex) in main.readMenu, held by .* under main.reprintMenu '
}

test_a_full_channel_leads_to_what_its_reader_ran() {
	build kitchen
	prepare_alone
	explain_kitchen channel
	expect_summary "waited for room in a channel in main.takeOrders $(at order), behind .* running on a CPU, mostly in main.knead "
}

test_goroutines_that_are_preempted_wait_for_each_other() {
	build kitchen
	prepare_alone
	explain_kitchen crowd
	expect_summary 'waiting for a CPU .* of it in main.knead '
	expect_json '.total_ns > 2.5 * .duration_ns and .total_ns < 5 * .duration_ns'
}

test_collections_are_told() {
	build kitchen
	prepare_alone
	explain_kitchen garbage
	# The collector is told among the hot functions, or in the answer if it kept others from a CPU.
	tr '\n' ' ' <answer >joined
	expect_match joined '[0-9]{2}% +(in +)?garbage +collection'
	expect_json '.summary | test("^runtime[.][^ ]* [^,]*waited for") | not'
}

test_a_deadlock_from_before_the_recording_is_stuck_where_it_is() {
	build kitchen
	prepare
	explain_kitchen deadlock
	expect_summary "^Stuck: .* never got a mutex in main.take $(at second) .*; .* never got a mutex in main.take $(at second)"
}

test_a_request_leads_through_a_call_into_another_programs_goroutine() {
	build kitchen
	prepare
	need python3
	spawn "${urgent[@]}" ./kitchen supplier >supplier_port
	local supplier=$!
	wait_until test -s supplier_port
	spawn "${urgent[@]}" ./kitchen counter "127.0.0.1:$(<supplier_port)" >port
	local counter=$!
	wait_until test -s port
	touch go
	spawn "${urgent[@]}" python3 "$TESTDATA/servers/timed_client.py" http "$(<port)" --after go --count 2000 / >client
	explain --goroutines -p $counter,$supplier -d 1.5
	jq -e '.requests[0]' answer.json >/dev/null || skip "needs Linux 6.3, or fentry"
	expect_summary "waited for an HTTP reply in main.askSupplier $(at ask), .* pid $supplier.* under main.checkStock $(at stock)"
	expect_json "any(.waits[].objects[]; .name == \"tcp 127.0.0.1:$(<supplier_port)\" and .ns > 1e9)"
}

test_a_chain_leads_into_and_out_of_a_program() {
	build kitchen
	prepare
	explain --goroutines -- "${urgent[@]}" sh -c './kitchen child; true'
	expect_summary '^sleep \(pid [0-9]+\), run by kitchen '
	wakechain collapse --thread sh --lines >lines
	expect_that "$(total lines ';--;.*;main\.main;--;.*;main\.deliver:kitchen\.go.*;sleep;--;') > 550000"

	explain --goroutines -- "${urgent[@]}" sh -c './kitchen brief; true'
	expect_summary "sleeping in time.Sleep under .* $(at leave)"
}

test_without_the_flag_the_answer_names_it() {
	build kitchen
	prepare
	record_flag='' explain_kitchen menu
	expect_summary "^kitchen \\(pid [0-9]+\\) is a Go program: .* Record it with --goroutines"
	expect_json '.answer.kind == "unknown"'
	explain_kitchen menu
	wakechain explain --native | tr '\n' ' ' >answer
	expect_match answer 'is a Go program: .* Leave out --native'
}

test_an_unknown_version_is_not_probed() {
	need_bpf
	build witness
	LC_ALL=C sed -i -E 's/go1\.[12][0-9]/go1.99/g' witness
	wakechain record --goroutines -- ./witness >told 2>errors
	expect_match errors 'Go 1.99 is not a version whose goroutines wakechain can follow'
	wakechain dump >records
	expect_no_match records ' goroutine '
}

test_another_copy_of_the_program_is_left_alone_and_the_probes_go() {
	need_bpf
	need python3
	build kitchen
	spawn ./kitchen menu >traced_is_ready
	local traced=$!
	spawn ./kitchen menu >other_is_ready
	local other=$!
	wait_until test -s traced_is_ready -a -s other_is_ready
	code_of() {
		python3 -c 'import hashlib, sys
start, end = (int(a, 16) for a in next(l for l in open(f"/proc/{sys.argv[1]}/maps") if "r-x" in l).split()[0].split("-"))
memory = open(f"/proc/{sys.argv[1]}/mem", "rb")
memory.seek(start)
print(hashlib.sha256(memory.read(end - start)).hexdigest())' "$1"
	}
	local untouched
	untouched=$(code_of $traced)
	spawn wakechain-record --goroutines -p $traced
	local recorder=$!
	wait_until test -s wakechain.data
	[ "$(code_of $traced)" != "$untouched" ] || fail 'no probe was put'
	expect_equal "$(code_of $other)" "$untouched"
	kill -KILL $recorder
	wait $recorder || true
	expect_equal "$(code_of $traced)" "$untouched"
	kill -0 $traced
}
