# shellcheck shell=bash
# funclatency harms no program: where it uses return probes, and how it does without them.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"
source "$ROOT/tests/funclatency.sh"

# expect_calls TIMED NOT_TIMED BY_EXITS
expect_calls() { expect_equal "$(calls) $(not_timed) $(by_exits)" "$*"; }

has_sessions() { grep -q BPF_TRACE_UPROBE_SESSION /sys/kernel/btf/vmlinux; }

# Like hold, for this test's own copy of unwinds.
hold_own() { WORKLOADS=$PWD hold unwinds "$@"; }

test_a_throw_passes_through_and_counts_as_not_timed() {
	need_uprobes
	wakechain funclatency --json -o out :may_throw -- ./unwinds throw 3 2>err
	expect_calls 3 3 1
	expect_match err '3 of 6 calls were not timed'
	# Had each return been paired with the throw before it, each would include a pause.
	expect_that "$(lines histogram '.[].total_ns') < 300e6"
}

test_a_tail_call_is_timed_to_its_end_and_not_confused_with_a_direct_call() {
	need_uprobes
	wakechain funclatency --json -o out :hands_on -- ./unwinds tail 3
	expect_calls 3 3 1
	expect_that "$(lines histogram '.[].total_ns') < 300e6"
	wakechain funclatency --json -o out -F -r ':^(hands_on|may_throw)$' -- ./unwinds tail 2
	expect_equal "$(count_of hands_on) $(count_of may_throw) $(not_timed)" "2 4 4"
}

test_a_switch_a_loop_and_a_lone_return_count_once_a_call() {
	need_uprobes
	wakechain funclatency --json -o out -F -r ':^(pick|count_down|empty)$' -- ./unwinds shapes 70
	expect_equal "$(count_of pick) $(count_of count_down) $(count_of empty)" "70 70 70"
	expect_calls 210 0 3
}

test_outsiders_that_throw_are_left_alone() {
	need_uprobes
	local target
	hold_own throw 1
	for target in "-p $held" "-p $held,$$" '-- sleep 100' ''; do
		# shellcheck disable=SC2086 # split on purpose
		start_tracer wakechain funclatency --json ./unwinds:may_throw $target
		./unwinds throw 1
		kill "$tracer"
		wait "$tracer" || [ "$target" = '-- sleep 100' ]
		expect_equal "$(calls)" "$([ -n "$target" ] && echo 0 || echo 1)"
	done
}

test_a_jump_through_a_pointer_is_refused_unless_asked_for() {
	need_uprobes
	expect_status 125 wakechain funclatency :by_pointer -- ./unwinds pointer 4
	expect_match stderr 'by_pointer jumps through a pointer at 0x'
	expect_match stderr 'unwinds uses _Unwind_.* --unsafe-returns'
	wakechain funclatency --json -o out -r ':^(by_pointer|hands_on)$' -- ./unwinds tail 1 2>err
	expect_match err 'left out 1 of the matches; for one, by_pointer'
	wakechain funclatency --json -o out --unsafe-returns :by_pointer -- ./unwinds pointer 4 2>err
	expect_calls 4 0 0
	expect_match err 'will end its process'
	# This is the harm, and the proof that the workload shows it.
	expect_status 134 wakechain funclatency --unsafe-returns :by_pointer -- ./unwinds escape 1
	wakechain funclatency --json -o out --unsafe-returns :may_throw -- ./unwinds throw 1
	expect_calls 1 1 1
}

test_unsafe_returns_spare_outsiders_and_a_targets_children() {
	need_uprobes
	hold_own fork 2
	start_tracer wakechain funclatency --json --unsafe-returns -p "$held" :by_pointer
	./unwinds escape 1
	release
	stop_tracer
	expect_calls 2 0 0
	mkfifo finish
	start_tracer wakechain funclatency --json --unsafe-returns ./unwinds:by_pointer -- \
		sh -c './unwinds pointer 3; cat finish'
	./unwinds escape 1
	echo >finish
	wait "$tracer"
	if has_sessions; then
		expect_match out '"count":3'
	else
		expect_match err 'not its children'
	fi
}

test_unsafe_returns_keep_to_a_cgroup() {
	need_uprobes
	local mount cgroup
	mount=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
	cgroup=$mount/wakechain-test-$BASHPID
	{ [ -n "$mount" ] && mkdir "$cgroup"; } || skip "needs a cgroup v2 folder to write in"
	defer rmdir "$cgroup"
	if ! has_sessions; then
		expect_status 1 wakechain funclatency --unsafe-returns -c "$cgroup" ./unwinds:by_pointer
		expect_match stderr 'cannot be kept to a cgroup'
		return
	fi
	start_tracer wakechain funclatency --json --unsafe-returns -c "$cgroup" ./unwinds:by_pointer
	./unwinds escape 1
	(echo 0 >"$cgroup/cgroup.procs" && exec ./unwinds pointer 5)
	stop_tracer
	expect_calls 5 0 0
}

test_a_loop_to_the_entry_is_one_call_in_a_calm_target_too() {
	need_uprobes
	build looper -O2 -no-pie -fno-pic -fno-ipa-cp <<'END'
volatile int sink;
void count_down(volatile int *left) { while (--*left) continue; }
int run(const unsigned char *code)
{
	for (;;)
		switch (*code++) {
		case 0: return sink;
		case 1: continue;
		case 2: sink += 2; break;
		case 3: sink *= 3; break;
		case 4: sink ^= 4; break;
		case 5: return sink - 5;
		default: __builtin_unreachable();
		}
}
int main(void) { int left = 9; count_down(&left); run((const unsigned char *)"\1\1\2\1\3\4\5"); }
END
	wakechain funclatency --json -o out -r ':^(count_down|run)$' -- ./looper
	expect_equal "$(calls) $(not_timed)" "2 0"
}

test_a_calm_target_keeps_its_return_probes() {
	need_uprobes
	wakechain funclatency --json -o out :empty -- ./calls empty 5 >cost
	expect_calls 5 0 0
	WORKLOADS=$PWD hold calls empty 6
	start_tracer wakechain funclatency --json -p "$held,$held" :empty
	release
	stop_tracer
	expect_calls 6 0 0
}

# ./libnap.so:nap ends in a tail call into libc, so only a return probe can time it.
build_napper() {
	build libnap.so -O2 -shared -fPIC <<<'int usleep(unsigned); void nap(void) { usleep(1); }'
	# shellcheck disable=SC2016 # for the loader
	build napper -L. -lnap -Wl,-rpath,'$ORIGIN' "${@:2}" <<END
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>
void nap(void);
int main(int argc, char **argv) { nap(); if (argc > 5) { $1; } return 0; }
END
}

test_a_target_that_may_come_to_unwind_gets_no_return_probe() {
	need_uprobes
	build_napper ''
	wakechain funclatency --json -o out ./libnap.so:nap -- ./napper
	expect_calls 1 0 0
	LD_PRELOAD=libm.so.6 expect_status 125 wakechain funclatency ./libnap.so:nap -- ./napper
	expect_match stderr 'nap ends in a tail call to usleep in another file'
	expect_status 125 wakechain funclatency ./libnap.so:nap -- env ./napper
	expect_status 125 wakechain funclatency ./libnap.so:nap -- "$(ldd napper | awk '/ld-/ { print $1 }')" ./napper
	expect_status 1 wakechain funclatency ./libnap.so:nap
	local call
	for call in 'dlopen(*argv, 0)' 'pthread_cancel(0)' 'pthread_exit(0)' 'backtrace(0, 0)' \
		'execv(*argv, argv)'; do
		build_napper "$call" -w
		expect_status 125 wakechain funclatency ./libnap.so:nap -- ./napper
		expect_match stderr "napper uses ${call%%(*}, so"
	done
	build libdeep.so -shared -fPIC <<<'void pthread_exit(void *); void deep(void) { pthread_exit(0); }'
	build_napper 'void deep(void); deep()' -ldeep
	expect_status 125 wakechain funclatency ./libnap.so:nap -- ./napper
	expect_match stderr 'libdeep.so uses pthread_exit'
}

test_what_a_command_execs_or_leaves_running_is_timed() {
	need_uprobes
	wakechain funclatency --json -o out ./calls:empty -- env sh -c './calls empty 2; ./calls empty 3' >cost
	expect_calls 5 0 1
	build orphan -pthread <<'END'
#include <pthread.h>
static pthread_t first;
int late(int n) { return n + 1; }
static void *work(void *unused) { return (void *)(long)late(pthread_join(first, 0)); }
int main(void) { pthread_t t; first = pthread_self(); pthread_create(&t, 0, work, 0); pthread_exit(0); }
END
	wakechain funclatency --json -o out :late -- ./orphan
	expect_calls 1 0 1
}

test_a_calm_program_is_timed_wherever_that_can_be_kept_to_targets() {
	need_uprobes
	build dozer -O2 <<<'int usleep(unsigned); void doze(void) { usleep(1); } int main(void) { doze(); }'
	start_tracer wakechain funclatency --json ./dozer:doze
	./dozer
	stop_tracer
	expect_calls 1 0 0
	if has_sessions; then
		wakechain funclatency --json -o out ./dozer:doze -- sh -c './dozer; ./dozer'
		expect_calls 2 0 0
	else
		expect_status 125 wakechain funclatency ./dozer:doze -- sh -c './dozer; ./dozer'
	fi
}

test_cxx_exceptions_in_every_kind_of_build() {
	need_uprobes
	need g++ strip
	cat >shop.cc <<'END'
volatile int sink;
__attribute__((noinline)) void check(int n) { if (n % 3 == 0) throw n; }
__attribute__((noinline, cold)) void rare() { sink++; }
extern "C" __attribute__((noinline)) int order(int n)
{
	try { check(n); } catch (int) { rare(); if (n % 2) throw; return -1; }
	return n;
}
int main()
{
	int caught = 0;
	for (int n = 0; n < 60; n++)
		try { sink = order(n); } catch (int) { caught++; }
	return caught != 10;
}
END
	local flags
	for flags in -O0 '-O2 -static -fno-pic' '-O2 -s -rdynamic -static-libgcc -static-libstdc++'; do
		# shellcheck disable=SC2086 # split on purpose
		g++ $flags shop.cc -o shop
		wakechain funclatency --json -o out :order -- ./shop
		expect_calls 50 10 1
	done
}

test_a_rust_panic_passes_through() {
	need_uprobes
	need rustc
	rustc -O -o risky - <<'END' || skip "needs a rustc that works"
#[inline(never)]
fn risky(n: u32) -> u32 { if n % 4 == 0 { panic!() } std::process::id() + n }
fn main() { for n in 0..20 { print!("{:?}", std::panic::catch_unwind(|| risky(n)).ok()); } }
END
	wakechain funclatency --json -o out ':*::risky' -- ./risky >results 2>err
	expect_calls 15 5 1
}

test_a_cancelled_thread_still_runs_its_cleanups() {
	need_uprobes
	build canceller -fexceptions -pthread <<'END'
#include <pthread.h>
#include <unistd.h>
static int cleaned;
static void clean(int *unused) { cleaned = 1; }
int block(void) { return pause() + 1; }
static void *work(void *unused) { __attribute__((cleanup(clean))) int guard = 0; block(); return 0; }
int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_cancel(t); pthread_join(t, 0); return !cleaned; }
END
	wakechain funclatency --json -o out :block -- ./canceller
	expect_calls 0 1 1
}

test_x86_assembly_is_not_corrupted() {
	need_uprobes
	grep -qw avx /proc/cpuinfo || skip "needs x86-64 with AVX"
	build odd <<'END'
#define FUNCTION(name, body) int name(int); \
	__asm__(".text\n.type " #name ",@function\n" #name ":" body "\n.size " #name ",.-" #name);
FUNCTION(skips_data, "jmp 2f; 1: .byte 0xc3, 0xc3, 0xc3, 0xc3; 2: mov 1b(%rip), %eax; ret")
FUNCTION(hides_a_ret, "mov $0xc3c3c3c3, %eax; ret")
FUNCTION(vector_first, "vpcmpeqb %xmm9, %xmm9, %xmm9; vmovd %xmm9, %eax; vpxor %xmm9, %xmm9, %xmm9; ret")
FUNCTION(locked_first, "lock orl $0, -8(%rsp); mov %edi, %eax; ret")
FUNCTION(may_hand_on, "test %edi, %edi; jne hides_a_ret; xor %eax, %eax; ret")
FUNCTION(runs_on, "inc %edi")
FUNCTION(run_into, "mov %edi, %eax; ret")
FUNCTION(bad_table, "lea 1f(%rip), %rdx; movslq (%rdx), %rax; add %rdx, %rax; jmp *%rax;"
		    "1: .long 2f - 1b, 0xc3c3c3c3; 2: mov 4(%rdx), %eax; ret")
FUNCTION(padded_push, ".byte 0x2e; push %rbx; pop %rbx; ret")
FUNCTION(bad_bytes, "test %edi, %edi; jne 1f; ret; 1: .byte 0x06, 0xc3")
int main(void)
{
	int rets = 0xc3c3c3c3, wrong = 0;
	for (int i = 0; i < 4; i++)
		wrong |= skips_data(0) != rets || hides_a_ret(0) != rets || vector_first(0) != -1 ||
			 locked_first(i) != i || may_hand_on(i % 2) != (i % 2 ? rets : 0) ||
			 runs_on(i) != i + 1 || bad_table(0) != rets;
	return wrong;
}
void _Unwind_Resume(void), (*not_calm)(void) = _Unwind_Resume;
END
	wakechain funclatency --json -o out -F ':[a-z]*_*' -- ./odd 2>err
	local name
	for name in skips_data vector_first locked_first may_hand_on runs_on run_into; do
		expect_equal "$name $(count_of $name)" "$name 4"
	done
	expect_equal "$(count_of hides_a_ret) $(count_of bad_table) $(not_timed)" "6 null 0"
	expect_status 1 wakechain funclatency ./odd:bad_table
	expect_match stderr 'data among its code'
	expect_status 1 wakechain funclatency ./odd:bad_bytes
	expect_match stderr 'bytes that are no instruction'
	expect_status 1 wakechain funclatency --unsafe-returns ./odd:padded_push
	expect_match stderr 'that the kernel cannot probe'
}

test_sites_agree_with_objdump_in_libc_and_libstdcxx() {
	need objdump gawk g++
	local name file functions refused
	for name in libc.so.6 libstdc++.so.6; do
		file=$(g++ -print-file-name=$name)
		"$BUILD/tests/list-sites" "$file" >sites
		objdump -d --no-show-raw-insn "$file" | gawk -f "$ROOT/tests/exits/compare.awk" sites - sites >result
		expect_no_match result '^wrong'
		read -r _ functions _ refused _ < <(grep '^total' result)
		expect_that "$functions > 1000 && $refused < 0.25 * $functions"
		# Assembly may have a return that nothing leads to.
		expect_that "$(grep -c '^missed' result) <= 3"
	done
}
