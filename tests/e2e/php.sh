# shellcheck shell=bash
# PHP's frames. TEST_PHP chooses the interpreter.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

php=${TEST_PHP:-php}
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=("$php" "$PROGRAMS/kitchen.php") kitchen_source=kitchen.php
SOURCE='\\.php' SLEEP=';usleep;'

test_stacks_equal_phps_own_even_for_scripts_that_come_and_go() {
	need "$php"
	need_bpf
	wakechain record -- "$php" "$PROGRAMS/witness.php" >told
	expect_witnessed told "$SOURCE" "$SLEEP"
	expect_match sleeps ';usort;Shop\\compare'
	expect_no_match sleeps execute_ex
}

test_a_script_that_was_already_asleep_has_its_frames() {
	need "$php"
	need_bpf
	spawn "$php" "$PROGRAMS/witness.php" asleep >told
	local sleeper=$!
	wait_until has_lines told 1
	wakechain record -p $sleeper -d 0.2
	expect_witnessed told "$SOURCE" "$SLEEP"
}

test_a_lock_leads_to_the_function_of_its_holder() {
	need "$php"
	prepare
	explain_kitchen lock
	expect_summary "waited for a file lock on .*oven.lock in Oven::take $(at oven), held by .* under Oven::bake $(at bake)"
}

test_collections_are_told_from_the_code_that_set_them_off() {
	need "$php"
	prepare_alone
	explain_kitchen garbage
	expect_summary "of it in garbage collection under stack_plates $(at plates)"
}
