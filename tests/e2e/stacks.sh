# shellcheck shell=bash
# Recorded user stacks are whole and hold the right frames, wherever programs run.
source "$ROOT/tests/lib.sh"

FLAGS=(-D_GNU_SOURCE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread)
SHAPES=$WORKLOADS/stack_shapes
ANY='(;[^;]+)*'     # any frames
FEW='(;[^;]+){1,4}' # the C library's, whose names depend on its debug file
MAIN="^[^;]+;_start$FEW;main"

# Leaves the user stacks of the command's sleeps in `stacks`, and its output in `output`.
record() {
	need_bpf
	wakechain record --native -F 0 --no-follow -- "$@" >output
	wakechain collapse wakechain.data --view offcpu -U --state S --state D --unit ns >stacks
}

# For a runtime that leaves its map of JIT names in /tmp.
record_jit() {
	record sh -c 'echo $$ >pid; exec "$@"' sh "$@"
	rm -f "/tmp/perf-$(<pid).map"
}

# Counts the lines that have a user stack: a process that is exiting has none.
expect_whole() {
	local all cut_short
	all=$(total stacks "^${1:-[^;]+};")
	cut_short=$(total stacks "^${1:-[^;]+};\[truncated\]")
	awk "BEGIN { exit !($all > 0 && $cut_short <= $all / 100) }" ||
		fail "$cut_short of $all ns are not whole: $(grep -F '[truncated]' stacks | head -n 5)"
}

# expect_slept MILLISECONDS REGEX: about that long or more. Timers start before the switch-out.
expect_slept() {
	(($(total stacks "$2") >= $1 * 500000)) || fail "not $1 ms in /$2/: $(head -c 3000 stacks)"
}

build_shapes() {
	need "$1"
	"$@" "${FLAGS[@]}" "$TESTDATA/workloads/stack_shapes.c" -o shapes
}

build_plugin() {
	need cc
	cc "${FLAGS[@]}" -shared -fPIC -Wl,-z,lazy "${@:2}" "$TESTDATA/stacks/plugin.c" -o "$1"
}

expect_common_shapes() {
	record "$1" threads,signalled,altstack,allocas,wide,vforked,spawned
	expect_whole
	expect_slept 80 "^[^;]+$FEW;in_thread;nap;"
	expect_slept 20 "$MAIN;signalled$ANY;handler;nap;"
	expect_slept 20 "$MAIN;altstack$ANY;handler;nap;"
	expect_slept 60 "$MAIN;allocas;with_alloca;nap;"
	expect_slept 20 "$MAIN;wide;nap;"
	expect_slept 20 "$MAIN;vforked;[^;]+ "
	expect_slept 20 "$MAIN;vforked;nap;"
	expect_match stacks "$MAIN;spawned;"
}

test_threads_signal_handlers_alloca_and_vfork() {
	expect_common_shapes "$SHAPES"
}

test_static_program() {
	build_shapes cc -static -DSTATIC
	expect_common_shapes ./shapes
}

test_musl_program() {
	build_shapes musl-gcc
	expect_common_shapes ./shapes
}

test_static_musl_program_without_any_tables() {
	build_shapes musl-gcc -static -DSTATIC -fno-asynchronous-unwind-tables -fno-unwind-tables
	expect_common_shapes ./shapes
}

test_debug_frame_only() {
	build_shapes cc -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables
	expect_common_shapes ./shapes
}

test_program_linked_by_lld() {
	need ld.lld
	build_shapes cc -fuse-ld=lld
	expect_common_shapes ./shapes
}

test_coroutine_and_vdso() {
	record "$SHAPES" coroutine,in_vdso
	expect_whole
	expect_slept 20 '^[^;]+;[^;]+;in_coroutine;nap;'
	expect_slept 20 "$MAIN;in_vdso;[^;]*clock_gettime[^;]*;[^;]+$FEW;handler;nap;"
}

test_plt_stubs() {
	local linker
	for linker in bfd lld; do
		command -v "ld.$linker" >/dev/null || continue
		build_plugin plugin.so "-fuse-ld=$linker"
		record "$SHAPES" in_plt ./plugin.so
		expect_whole
		expect_slept 20 "$MAIN;in_plt;plugin_call;one;[^;]+;[^;]+;handler;nap;"
	done
}

test_200_frames_and_64_kb_deep() {
	record "$SHAPES" deep 200 400
	expect_whole
	expect_slept 20 "$MAIN;deep(;descend){200};nap;"
}

test_truncated_past_the_limits() {
	record "$SHAPES" deep 600 1
	expect_slept 20 '^[^;]+;\[truncated\](;descend){500,511};nap;'
	expect_no_match stacks 'main;.*nap'
	record "$SHAPES" deep 100 2000
	expect_slept 20 '^[^;]+;\[truncated\](;descend){55,66};nap;'
	expect_no_match stacks 'main;.*nap'
}

test_shell_pipelines() {
	record sh -c 'for i in 1 2 3 4 5 6 7 8 9 10; do seq 30000 | sort -r | tr 1 2 | wc -l; done'
	expect_whole
	expect_whole wc
}

test_parallel_build() {
	need make cc
	for name in a b c d; do echo "int $name(void) { return 0; }" >"$name.c"; done
	record env -u MAKEFLAGS make -j4 CC=cc CFLAGS=-pipe a.o b.o c.o d.o
	expect_whole
	expect_whole make
}

test_fork_and_exec_chain_through_setpriv() {
	need setpriv
	cp "$SHAPES" shapes
	chmod 755 . shapes
	record setpriv --no-new-privs sh -c 'setpriv --reuid 65534 env sh -c "./shapes wide; true"; true'
	expect_whole
	expect_slept 20 "$MAIN;wide;nap;"
}

test_the_loaders_own_waits() {
	build_plugin slow.so -DSLOW_START
	record env LD_PRELOAD=./slow.so true
	expect_whole
	expect_slept 20 "^true$FEW;slow_start;"

	# The loader waits to read a library that is a pipe.
	mkfifo pipe.so
	record sh -c 'LD_PRELOAD=./pipe.so /bin/true & exec 3>pipe.so; sleep 0.05; exec 3>&-; wait'
	expect_whole true
	expect_match stacks '^true;(_start|\[ld-)'
}

# In the next three, the thread's name tells which function it is really in.
expect_never_confused() {
	expect_whole
	expect_slept "$3" "^$1;_start$ANY;$1;nap;"
	expect_slept "$3" "^$2;_start$ANY;$2;nap;"
	expect_no_match stacks "^$1;.*;$2;nap;|^$2;.*;$1;nap;"
}

test_two_paths_to_one_function_at_the_same_depth() {
	record "$SHAPES" twins
	expect_never_confused left right 60
}

test_library_replaced_at_the_same_address() {
	build_plugin one.so
	build_plugin two.so -DEDITION=two
	record "$SHAPES" plugins ./one.so ./two.so ./one.so ./two.so ./one.so ./two.so
	expect_equal "$(sort -u output | wc -l)" 1
	expect_never_confused one two 60
}

test_exec_of_a_lookalike_without_address_randomization() {
	setarch -R true || skip "needs setarch -R"
	build_shapes cc -DEDITION=two && mv shapes two
	build_shapes cc && mv shapes one
	record setarch -R ./one execs ./two ./one
	expect_equal "$(uniq -c output | awk '{ print $1 }')" 3
	expect_never_confused one two 40
}

test_go_with_and_without_symbols() {
	need go
	need_bpf
	export CGO_ENABLED=0
	go build -o named "$TESTDATA/stacks/sleepers.go"
	record ./named 25
	expect_whole
	expect_slept 200 '^named;runtime.goexit[^;]*;main.main[^;]*;main.outer;main.inner;syscall.Nanosleep;'
	expect_match stacks '^named;runtime.mcall[^;]*;.*;runtime.futexsleep;runtime.futex'
	expect_match stacks '^named;runtime.mstart[^;]*;.*;runtime.sysmon;'
	expect_no_match stacks '^named;runtime.systemstack'
	go build -ldflags='-s -w' -o stripped "$TESTDATA/stacks/sleepers.go"
	record ./stripped 25
	expect_whole
}

record_java() {
	need java javac
	need_bpf
	javac -J-XX:TieredStopAtLevel=1 -d . "$TESTDATA/stacks/Sleepers.java"
	record_jit java -XX:-UsePerfData -Xbatch -XX:-Inline -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit "$@" Sleepers 100
}

# Interpreted frames are all named alike, so count those between the JVM's own.
expect_no_java_frame_dropped() {
	{ grep -v truncated stacks || true; } |
		sed -En 's/^sleeper;.*JavaCalls::call_helper;(.*);Unsafe_Park.*/\1/p' >parked
	awk -F';' 'NF != 7 { bad = 1 } END { exit bad }' parked ||
		fail "not the seven frames from the call stub to park: $(cat parked)"
}

test_java_through_compiled_frames() {
	record_java -XX:+PreserveFramePointer
	expect_whole
	expect_whole sleeper
	expect_slept 100 '^sleeper;.*Sleepers.middle[^;]*;[^;]*Sleepers.inner'
	expect_no_java_frame_dropped
	[ -s parked ]
}

test_java_without_frame_pointers_is_truncated_not_wrong() {
	record_java
	expect_slept 100 '^sleeper;\[truncated\];'
	expect_no_java_frame_dropped
}

test_node_through_compiled_frames_and_builtins() {
	need node
	record_jit node --perf-basic-prof --interpreted-frames-native-stack "$TESTDATA/stacks/sleepers.js" 50
	expect_whole
	expect_slept 100 ";uv_run$ANY;[^;]*round[^;]*$ANY;[^;]*outer[^;]*;"
}

test_python_through_its_trampolines() {
	local python
	python=$(python_with_perf) || skip "needs Python 3.12 or later: set PYTHON"
	record_jit "$python" -X perf "$TESTDATA/stacks/sleepers.py" 20
	expect_whole
	expect_slept 120 "py::Thread.run[^;]*$ANY;py::outer[^;]*$ANY;py::inner[^;]*;"
}
