# shellcheck shell=bash
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"
source "$ROOT/tests/funclatency.sh"

test_a_known_call_has_the_right_bucket_and_count() {
	need_uprobes
	wakechain funclatency --json -o out -u :spin_for -- ./calls spin 50 3000 >truth
	expect_equal "$(lines histogram '.[].count')" 50
	# The workload's own clock bounds each call from both sides, however loaded the machine is.
	local inside outside surely possibly total_us in_bucket
	read -r inside outside surely possibly < <(awk '{ a += $1; b += $2; c += $2 < 4096; d += $1 < 4096 }
		END { print a, b, c, d }' truth)
	total_us=$(lines histogram '.[].total_ns / 1000')
	in_bucket=$(lines histogram '[.[].buckets[] | select(.low == 2048 and .high == 4095).count] | add // 0')
	expect_that "$inside <= $total_us && $total_us <= $outside"
	expect_that "$surely <= $in_bucket && $in_bucket <= $possibly"
	expect_that "$(lines histogram '.[].buckets[0].low') >= 2048"
}

test_text_is_laid_out_as_bccs() {
	need_uprobes
	wakechain funclatency -o out -T -m -u -F -l 5 ./calls:spin_for -- ./calls spin 3 2000 >truth
	expect_equal "$(sed -E '3s/[0-9]/0/g; s/\[[0-9]+\]/[PID]/; 7q' out)" 'Tracing 1 functions for "./calls:spin_for"... Hit Ctrl-C to end.

00:00:00

Function = spin_for [PID]
     msecs               : count     distribution
         0 -> 1          : 0        |                                        |'
	expect_match out '^avg = [0-9]+ msecs, total: [0-9]+ msecs, count: 3$'
	expect_equal "$(tail -n 1 out)" Detaching...
}

test_every_nested_and_recursive_call_is_timed() {
	need_uprobes
	wakechain funclatency --json -F -r ':^(recurse|spin_\w+)$' -- ./calls recurse 40 >out
	expect_equal "$(count_of recurse) $(count_of spin_for) $(lines end '.[].lost')" "40 40 0"
	# 40 ms + 39 ms + ... + 1 ms
	expect_that "$(lines histogram '.[] | select(.function == "recurse").total_ns') >= 820e6"
}

test_calls_that_cannot_be_timed_are_counted() {
	need_uprobes
	wakechain funclatency --json -F ':*_jump' -- ./calls jump 100 >out 2>err
	expect_equal "$(count_of catch_jump) $(count_of may_jump) $(lines end '.[].lost')" "100 50 50"
	expect_match err '50 of 200 calls were not timed'
	# The kernel keeps 64 returns for a thread.
	wakechain funclatency --json :recurse -- ./calls recurse 70 >out
	expect_equal $(($(lines histogram '.[].count') + $(lines end '.[].lost'))) 70
}

test_a_library_in_all_threads_of_one_process() {
	need_uprobes
	hold calls threads 30
	start_tracer wakechain funclatency --json -m -p "$held" c:nanosleep
	sleep 0.01
	release
	stop_tracer
	expect_equal "$(lines histogram '.[].count')" 30
	expect_that "$(lines histogram '.[].buckets[0].low') >= 256"
}

test_without_a_target_each_process_has_its_histogram() {
	need_uprobes
	start_tracer wakechain funclatency --json ./calls:empty
	./calls empty 11 >cost
	./calls empty 22 >cost
	stop_tracer
	expect_equal "$(lines histogram 'map("\(.function) \(.count)") | sort | join(" ")')" "empty 11 empty 22"
	expect_equal "$(lines histogram 'map(.pid) | unique | length')" 2
}

test_intervals_add_up_and_a_duration_ends() {
	need_uprobes
	wakechain funclatency --json -o out -i 0.01 :spin_for -- ./calls spin 3000 100 >truth
	expect_that "$(lines histogram length) > 1"
	expect_equal "$(lines histogram 'map(.count) | add')" 3000
	wakechain funclatency -T -i 0.2 -d 0.4 ./calls:empty >out 2>err
	expect_that "$(grep -c '^..:..:..$' out) <= 2"
	expect_match out Detaching
	expect_match err 'no such call'
}

test_a_wildcard_spares_what_a_return_probe_would_break() {
	need_uprobes
	wakechain funclatency --json -F -o out ':*' -- ./calls empty 5 >cost 2>err
	expect_equal "$(count_of main) $(count_of empty)" "1 5"
	expect_match err 'left out .* is not entered by a call'
}

test_cxx_names_match_demangled() {
	need_uprobes
	need g++
	echo 'namespace db { int commit(int n) { return n; } int commit(const char *) { return 0; } }
		int main() { return db::commit(0) + db::commit(0) + db::commit(""); }' | g++ -x c++ - -o db
	wakechain funclatency --json -F ./db:db::commit -- ./db >out 2>err
	expect_equal "$(count_of 'db::commit(int)') $(count_of 'db::commit(char const*)')" "2 1"
	wakechain funclatency --json 'db:db::commit(int)' -- ./db >out
	expect_equal "$(lines histogram '.[].count')" 2
}

test_an_ifunc_is_timed_in_whichever_implementation_runs() {
	need_uprobes
	build copier -fno-builtin <<'END'
#include <string.h>
char from[4096], to[4096];
int main(void) { for (int i = 0; i < 500; i++) memcpy(to, from, 4 * i + strlen(from)); }
END
	own_libc
	wakechain funclatency --json -o out ./libc.so.6:memcpy -- ./copier
	expect_that "$(calls) >= 500 && $(calls) < 600 && $(not_timed) == 0"
	# The target picks another than the tool would, and by way of env it is timed by its exits.
	wakechain funclatency --json -o out ./libc.so.6:strlen -- \
		env GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-AVX512VL ./copier
	expect_that "$(calls) >= 500 && $(calls) < 700 && $(not_timed) == 0 && $(by_exits) == 1"
	[ "$(uname -m)" = x86_64 ] || return 0
	expect_status 1 wakechain funclatency ./libc.so.6:gettimeofday
	expect_match stderr 'runs in the vDSO'
}

test_a_programs_own_ifunc_needs_no_names_for_its_implementations() {
	need_uprobes
	build chooser -s -rdynamic <<'END'
static int slow(int n) { return n + 1; }
static int fast(int n) { return n + 2; }
int wants_fast = 1;
static void *choose(void) { return wants_fast ? fast : slow; }
int step(int) __attribute__((ifunc("choose")));
int main(void) { int n = 0; for (int i = 0; i < 21; i++) n = step(n); return n != 42; }
END
	wakechain funclatency --json -F -o out :step -- ./chooser
	expect_equal "$(count_of step)" 21
}

test_a_stub_library_stands_for_libc() {
	need_uprobes
	hold calls threads 3
	start_tracer wakechain funclatency --json -p "$held" pthread:pthread_join
	release
	stop_tracer
	expect_equal "$(calls)" 3
	local pattern
	for pattern in 'libpthread.so.0:pthread_mutex_try*' rt:shm_open dl:dlerror util:openpty \
		resolv:res_query; do
		wakechain funclatency --json -o out "$pattern" -- ./calls empty 1 >cost
	done
	expect_status 1 wakechain funclatency -p $$ pthread:no_such_function
	expect_match stderr '0 functions matched'
}

test_a_stripped_program_is_said_to_be() {
	need_uprobes
	need strip
	strip calls -o bare
	expect_status 1 wakechain funclatency ./bare:spin_for
	expect_equal "$(grep -c 'bare is stripped.*install its -dbgsym' stderr)" 1
	expect_status 1 wakechain funclatency ./calls:no_such_function
	expect_no_match stderr stripped
	build exporter -s -rdynamic <<<'void work(void) {} int main(void) { work(); }'
	wakechain funclatency -o out ':wor*' -- ./exporter 2>err
	expect_equal "$(grep -c 'exporter is stripped' err)" 1
	wakechain funclatency -o out :work -- ./exporter 2>err
	expect_no_match err stripped
}

test_go_is_refused_with_the_reason() {
	need_bpf
	need go
	expect_status 1 wakechain funclatency -p $$ "$(go env GOROOT)/bin/go:main.main"
	expect_match stderr 'is a Go program, and return probes crash'
}

test_bad_patterns_are_explained() {
	local pattern
	for pattern in '' c: a:b:c db::commit; do
		expect_status 2 wakechain funclatency "$pattern"
		expect_match stderr 'neither FUNCTION nor FILE:FUNCTION'
	done
	expect_status 2 wakechain funclatency
	expect_status 2 wakechain funclatency -r 'a('
	expect_status 2 wakechain funclatency -i 0 f
	need_bpf
	for pattern in no_such_function c:no_such_function; do
		expect_status 1 wakechain funclatency -p $$ $pattern
		expect_match stderr "0 functions matched by \"$pattern\". Exiting."
	done
	expect_status 1 wakechain funclatency no-such-library:f
	expect_match stderr "no library or program is called 'no-such-library'"
	echo text >plain
	expect_status 1 wakechain funclatency ./plain:f
	expect_match stderr 'not an ELF'
	expect_status 1 wakechain funclatency :main
	expect_match stderr 'add -p PID'
}

test_kernel_calls_in_many_threads() {
	need_guest
	# While a thread is preempted inside an fentry program, the kernel skips that program for all others
	# on its CPU. Threads of one real-time priority do not preempt each other.
	wakechain funclatency --json -m -F -r '^(hrtimer_nanosleep|__\w+_sys_clock_nanosleep)$' -- \
		chrt --fifo 1 "$WORKLOADS/calls" threads 30 >out 2>err
	# Only fentry has room for any number of calls at once.
	local lost seen skipped
	lost=$(lines end '.[].lost')
	seen=$(($(lines histogram 'map(.count) | add') + lost))
	skipped=$(sed -n 's/.*up to \([0-9]*\) more calls.*/\1/p' err)
	[ "$(lines start '.[].probes[0]')" != fentry ] || expect_equal "$lost" 0
	expect_that "$seen <= 60 && $seen + ${skipped:-0} >= 60"
	expect_equal "$(lines histogram 'map(.buckets[0].low >= 256) | unique[]')" true
	# fentry can tell its functions apart from Linux 5.19.
	[[ $(uname -m) != x86_64 || $(uname -r) == 5.* ]] ||
		expect_equal "$(lines start '.[].probes | join(" ")')" fentry
}

test_kernel_calls_by_kprobes() {
	need_guest
	start_tracer wakechain funclatency --json -k '__*64_sys_getppid'
	"$WORKLOADS/calls" getppid 1000 >cost
	stop_tracer
	expect_equal "$(lines start '.[].probes[]') $(lines histogram '.[].count')" "kprobes 1000"
}

test_kernel_addresses_that_are_hidden_get_a_note() {
	need_guest
	local setting=/proc/sys/kernel/kptr_restrict
	wakechain funclatency --json -o out '__*64_sys_getppid' -- "$WORKLOADS/calls" getppid 1 >cost 2>err
	expect_no_match err kptr_restrict
	defer sh -c "echo $(cat $setting) >$setting"
	echo 2 >$setting
	wakechain funclatency --json -o out '__*64_sys_getppid' -- "$WORKLOADS/calls" getppid 9 >cost 2>err
	expect_equal "$(grep -c 'cannot be told apart.*kptr_restrict' err) $(calls)" "1 9"
}

test_kernel_wildcard_by_kprobe_multi() {
	need_guest
	has kprobe_multi || skip "needs kprobe.multi"
	wakechain funclatency --json -F -o out -r '^__(x64|ia32)_sys_' -- "$WORKLOADS/calls" getppid 1000 >cost
	expect_that "$(lines start '.[].functions') > 300"
	expect_equal "$(lines start '.[].probes[]')" kprobe.multi
	expect_equal "$(lines histogram '.[] | select(.function | endswith("getppid")).count')" 1000
}
