# shellcheck shell=bash
# Ruby's frames and waits. TEST_RUBY chooses the interpreter.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

ruby=${TEST_RUBY:-ruby}
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=("$ruby" "$PROGRAMS/kitchen.rb") kitchen_source=kitchen.rb
SOURCE='(witness|made_[0-9]+)\\.rb' SLEEP='pause:witness.rb:17;.*(poll|futex)'

test_stacks_equal_rubys_own_even_for_code_that_comes_and_goes() {
	need "$ruby"
	need_bpf
	wakechain record -- "$ruby" "$PROGRAMS/witness.rb" >told
	wakechain collapse --view offcpu >lines 2>errors
	# From 3.4 the code of an eval has a name of its own, which backtraces replace by its caller's.
	! grep -q ';generate;<compiled>;' lines || sed -i 's/;generate:made_/;<compiled>:made_/' told
	# A fiber's native stack has no root.
	may_truncate=1 expect_witnessed told "$SOURCE" "$SLEEP"
	expect_that "$(grep -c truncated sleeps) <= 1"
}

test_threads_that_were_already_asleep_have_their_frames() {
	need "$ruby"
	need_bpf
	spawn "$ruby" "$PROGRAMS/witness.rb" asleep >told
	local sleeper=$!
	wait_until has_lines told 20
	sleep 0.1
	wakechain record -p $sleeper -d 0.2
	expect_witnessed told "$SOURCE" "$SLEEP"
}

test_a_mutex_leads_to_the_line_of_its_holder() {
	need "$ruby"
	prepare
	explain_kitchen mutex
	expect_summary "waited for a mutex in use_oven $(at oven), held by .* under bake $(at bake)"
}

test_a_wait_for_the_gvl_names_what_its_holder_ran() {
	need "$ruby"
	prepare_alone
	explain_kitchen gvl
	expect_summary "waited for Ruby's interpreter lock in greet $(at greet), held by .* running on a CPU, mostly in knead $(at knead)"
}
