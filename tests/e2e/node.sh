# shellcheck shell=bash
# Node's frames, with no flag that helps. TEST_NODE chooses the program.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

node=${TEST_NODE:-node}
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=("$node" --expose-gc --single-threaded-gc "$PROGRAMS/kitchen.js") kitchen_source=kitchen.js
SOURCE='(witness|made_[0-9]+)\\.js' SLEEP='FutexEmulation::Wait'

need_node() {
	need "$node"
	need_bpf
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
}

test_stacks_equal_v8s_own_when_interpreted_compiled_or_inlined() {
	need_node
	local flags=()
	if [[ $("$node" -p process.versions.v8) == 13.* ]]; then
		# Its middle compiler keeps no positions, so what that has inlined can only be marked.
		wakechain record -- "$node" --no-turbofan "$PROGRAMS/witness.js" >told
		wakechain collapse --view offcpu >lines 2>errors
		expect_match lines ';\[inlined\];(inner;)?pause;'
		flags=(--no-maglev)
	fi
	wakechain record -- "$node" "${flags[@]}" "$PROGRAMS/witness.js" >told
	expect_witnessed told "$SOURCE" "$SLEEP"
}

test_a_script_that_was_already_asleep_has_its_frames() {
	need_node
	spawn "$node" "$PROGRAMS/witness.js" asleep >told
	local sleeper=$!
	wait_until has_lines told 1
	wakechain record -p $sleeper -d 0.2
	expect_witnessed told "$SOURCE" "$SLEEP"
}

test_a_call_that_blocks_holds_up_the_loop() {
	need_node
	prepare
	explain_kitchen sleep
	expect_summary "in bake $(at bake)" 'sleep \(.* was sleeping'
}

test_hot_functions_are_named_in_javascript_in_openssl_and_in_the_collector() {
	need_node
	prepare_alone
	explain_kitchen busy
	expect_summary "of it in whisk $(at whisk)"
	explain_kitchen hash
	wakechain collapse --view cpu >lines 2>errors
	expect_that "$(total lines ';sealRecipe;') >= 0.9 * $(total lines) && $(total lines truncated) <= 0.05 * $(total lines)"
	explain_kitchen garbage
	expect_summary "garbage collection under stackPlates $(at plates)"
}

test_a_pool_is_called_full_only_if_no_thread_of_it_is_free() {
	need_node
	prepare_alone
	UV_THREADPOOL_SIZE=1 explain_kitchen pool
	expect_summary "libuv's pool in pid [0-9]+ was full for >?(9[0-9]|100)% of the time \\(UV_THREADPOOL_SIZE is 1\\)"
	UV_THREADPOOL_SIZE=3 explain_kitchen pool
	expect_json '.answer.full_pool == null and .running_ns > .duration_ns / 2'
}
