# shellcheck shell=bash
# HotSpot's frames and waits, with no flag that helps. TEST_JAVA chooses the JVM.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

java=("${TEST_JAVA:-java}" -XX:-UsePerfData -cp .)
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=("${java[@]}" Kitchen) kitchen_source=Kitchen.java
SOURCE='(Witness|Made[0-9]+)\\.java' SLEEP='parkNanos.*Unsafe.park'

compile() {
	need "${java[0]}" javac
	need_bpf
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	javac -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData --release 11 -cp . -d "$@"
}

test_stacks_equal_javas_own_when_interpreted_inlined_deoptimized_or_unloaded() {
	local i
	compile . "$PROGRAMS/Witness.java"
	mkdir made
	for i in {0..11}; do
		echo "public class Made$i implements Runnable { public void run() { Witness.pause(150000000); } }" >"made/Made$i.java"
	done
	compile made made/*.java
	wakechain record -- "${java[@]}" Witness made >told
	expect_witnessed told "$SOURCE" "$SLEEP"
	wakechain collapse --view offcpu --native >native 2>errors
	expect_match native '\[jit\].*Unsafe_Park'
	expect_no_match native Witness
}

test_threads_that_were_already_asleep_have_their_frames_and_whole_names() {
	compile . "$PROGRAMS/Witness.java"
	spawn "${java[@]}" Witness asleep >told
	local jvm=$!
	wait_until has_lines told 20
	sleep 0.1
	wakechain record -p $jvm -d 0.2
	expect_witnessed told "$SOURCE" "$SLEEP"
	wakechain collapse --view offcpu --thread a-sleeper-with- >lines 2>errors
	expect_equal "$(cut -d ';' -f 1 lines | sort -u)" 'a-sleeper-with-a-long-name-#'
	wakechain collapse --view offcpu --thread a-sleeper-with-a-long-name-7 --tid >lines 2>errors
	expect_equal "$(grep -c 'Witness.descend;Witness.descend;Witness.descend;Witness.pause' lines) $(wc -l <lines)" '1 1'
	wakechain collapse --view offcpu --native >lines 2>errors
	expect_match lines '^a-sleeper-with-;'
	wakechain offcputime -f -p $jvm 0.2 >live 2>errors
	expect_match live 'Witness.descend;Witness.pause;'
}

test_monitors_lead_to_their_holders_even_if_never_released() {
	compile . "$PROGRAMS/Kitchen.java"
	prepare
	local trouble
	for trouble in monitor kept; do
		explain_kitchen $trouble
		expect_summary "waited for a Java monitor in Kitchen.useOven $(at oven), held by .*line-cook-of-the-evening.* under Kitchen.bake $(at bake)"
	done
}

test_a_cycle_of_monitors_is_a_deadlock() {
	compile . "$PROGRAMS/Kitchen.java"
	prepare
	explain_kitchen deadlock
	expect_summary "^Deadlock: 3 threads .* in Kitchen.takeBoth $(at both)"
	expect_json '.deadlocks | length == 1'
}

test_concurrent_locks_and_pools_are_named() {
	compile . "$PROGRAMS/Kitchen.java"
	prepare
	explain_kitchen lock
	expect_summary "waited for a lock in Kitchen.useGrill $(at grill), held by .* under Kitchen.bake"
	explain_kitchen pool
	expect_summary "waited for a pool's result in Kitchen.main $(at result), behind .* under Kitchen.bake"
}

test_nine_in_ten_samples_of_compiled_code_are_whole() {
	compile . "$PROGRAMS/Kitchen.java"
	prepare_alone
	explain_kitchen busy
	expect_summary '^The time went on the CPU.* Kitchen.whisk'
	wakechain collapse --view cpu --thread 'line-cook-of-the-evening-0' >lines 2>errors
	expect_that "$(total lines ';java.lang.Thread.run;.*Kitchen.whisk') >= 0.9 * $(total lines)"
}

test_a_pause_is_told_as_the_collection_that_it_is() {
	compile . "$PROGRAMS/Kitchen.java"
	prepare_alone
	explain_kitchen garbage
	expect_summary 'waited for (garbage collection|the end of a JVM pause) in .*(GC|VM) Thread'
	expect_json '[.waits[].for] | index("garbage collection") and index("the end of a JVM pause")'
}
