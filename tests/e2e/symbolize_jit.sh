# shellcheck shell=bash
# Names of generated code, from perf maps and jitdump.
source "$ROOT/tests/symbolize_lib.sh"

TINY_JIT=$WORKLOADS/tiny_jit

# Records a runtime, and removes its perf map: the names must be in the capture by then.
record_runtime() {
	# shellcheck disable=SC2016 # the inner shell expands these
	record --native -- sh -c 'echo $$ >pid; exec "$@"' sh "$@"
	rm -f "/tmp/perf-$(cat pid).map" jit-*.dump
	name
}

test_a_perf_map_with_damage() {
	record_runtime "$TINY_JIT" junk 'name=void Pool.take(long)' junk sleep=100
	expect_match lines ';main;.*void Pool.take;usleep;'
}

test_a_runtime_that_is_gone_before_the_recorder_looks() {
	# shellcheck disable=SC2016 # the inner shell expands these
	record -- sh -c 'echo $$ >pid; exec "$0" name=brief sleep=2' "$TINY_JIT"
	defer rm -f "/tmp/perf-$(cat pid).map"
	name
	expect_match lines ';brief;usleep;'
}

test_a_fifo_in_place_of_the_map() {
	record_runtime "$TINY_JIT" fifo sleep=100
	expect_match lines ';\[jit\];usleep;'
	expect_match notes 'JIT code.*perf-basic-prof'
}

test_reused_code_never_gets_the_wrong_name() {
	record_runtime "$TINY_JIT" name=first sleep=100 name=second sleep=100
	local all
	all=$(total lines usleep)
	expect_that "$all > 0 && $(total lines ';first;') < 0.9 * $all && $(total lines ';second;') < 0.9 * $all"
}

test_a_map_in_the_containers_own_tmp() {
	need_namespaces
	cp "$TINY_JIT" .
	spawn unshare --mount --pid --fork --kill-child \
		sh -c 'mount -t tmpfs none /tmp && exec ./tiny_jit tell sleep=1000000'
	local container=$!
	wait_until test -s code
	record -p $container -d 0.1
	echo "$(cat code)contained" >"/proc/$container/root/tmp/perf-1.map"
	name
	expect_match lines ';contained;usleep;'

	record -p $container -d 0.1
	kill -KILL $container
	wait $container || true
	name
	expect_match lines ';contained;usleep;'
}

test_a_map_written_after_recording_counts_but_not_a_stale_one() {
	spawn "$TINY_JIT" tell sleep=1000000
	local pid=$! map=/tmp/perf-$!.map
	defer rm -f "$map"
	wait_until test -s code
	record -p $pid -d 0.1
	echo "$(cat code)late" >"$map"
	name
	expect_match lines ';late;usleep;'
	touch -d '1 hour ago' "$map"
	name
	expect_match lines ';\[jit\];usleep;'

	kill $pid
	wait $pid || true
	name
	expect_match lines ';\[jit\];usleep;'
	mkdir -p root/tmp
	cp -p "$map" root/tmp
	name --sysroot root
	expect_match lines ';late;usleep;'
	touch "$map"
	name
	expect_match lines ';late;usleep;'
}

NODE_SLEEPER='function takeFromPool() { return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5); }
	for (let i = 0; i < 40; i++) takeFromPool();'

test_node_with_a_perf_map() {
	need node
	record_runtime node --perf-basic-prof --interpreted-frames-native-stack -e "$NODE_SLEEPER"
	expect_match lines ';[A-Za-z]+:[~^*]?takeFromPool '
}

test_node_with_jitdump() {
	need node
	record_runtime node --perf-prof --interpreted-frames-native-stack -e "$NODE_SLEEPER"
	expect_match lines ';[A-Za-z]+:[~^*]?takeFromPool '
}

test_python() {
	local python
	python=$(python_with_perf) || skip "needs Python 3.12 or later: set PYTHON"
	record_runtime "$python" -X perf -c $'import time\ndef take_from_pool(): time.sleep(0.2)\ntake_from_pool()'
	expect_match lines ';py::take_from_pool:<string>;'
}

test_java_with_jcmd_after_recording() {
	need java javac jcmd
	need_bpf
	javac -J-XX:TieredStopAtLevel=1 -d . "$SOURCES/Sleeper.java"
	spawn java -XX:+PreserveFramePointer -XX:TieredStopAtLevel=1 -Xcomp -XX:CompileCommand=quiet \
		'-XX:CompileCommand=compileonly,Sleeper::*' '-XX:CompileCommand=dontinline,Sleeper::*' Sleeper
	local pid=$!
	defer rm -f "/tmp/perf-$pid.map" "/tmp/.java_pid$pid"
	wait_until test -e ready
	record --native -p $pid -d 0.2
	jcmd $pid Compiler.perfmap >answer
	[ -e "/tmp/perf-$pid.map" ] || skip "needs Java 16 or later"
	name
	expect_match lines ';void Sleeper.main;void Sleeper.takeFromPool;'
}
