# shellcheck shell=bash
# perf's scheduler events: stackcollapse-perf-sched, and what collapse makes of the text.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

fold() { wakechain stackcollapse-perf-sched "$@"; }

# Threads are NAME:TID, times are microseconds, and frames come leaf first.

# event TIME THREAD EVENT PAYLOAD FRAME...
event() {
	printf '%s %5d [%03d] 100.%06d: %s: %s\n' "${2%:*}" "${2##*:}" "${CPU:-0}" "$1" "$3" "$4"
	[ $# -eq 4 ] || printf '\t            2210 %s+0x1f (/opt/kiln)\n' "${@:5}"
	echo
}

# switch TIME PREV STATE NEXT FRAME...
switch() {
	event "$1" "$2" sched:sched_switch "prev_comm=${2%:*} prev_pid=${2##*:} prev_prio=120 prev_state=$3 ==> next_comm=${4%:*} next_pid=${4##*:} next_prio=120" "${@:5}"
}

# wake waking|wakeup TIME WAKER WOKEN FRAME...
wake() {
	event "$2" "$3" "sched:sched_$1" "comm=${4%:*} pid=${4##*:} prio=120 target_cpu=000" "${@:5}"
}

# stat_sleep TIME WAKER WOKEN DELAY FRAME...
stat_sleep() {
	event "$1" "$2" sched:sched_stat_sleep "comm=${3%:*} pid=${3##*:} delay=${4}000 [ns]" "${@:5}"
}

# The client waits for the proxy, which waits for the disk and is then preempted for a while.
relay() {
	switch 0 'my client:1' S proxy:2 read main
	switch 100 proxy:2 D disk:3 fsync serve
	wake "$1" 400 disk:3 proxy:2 complete
	switch 400 disk:3 S proxy:2 rest
	switch 450 proxy:2 R+ swapper:0 serve
	switch 460 swapper:0 R proxy:2 idle
	wake "$1" 500 proxy:2 'my client:1' write serve
	switch 500 proxy:2 S 'my client:1' accept
	switch 600 'my client:1' S swapper:0 read main
}

test_variables_choose_the_lines() {
	relay waking >in.txt
	expect_status 0 fold in.txt
	expect_equal "$(cat stdout stderr)" $'my_client;main;read 500\nproxy;serve;fsync 300'
	expect_equal "$(fold -v record_tid=1 -v record_wake_stack=1 -v recurse=0 <in.txt)" \
		$'my_client-1;main;read;write;serve;proxy-2 500\nproxy-2;serve;fsync;complete;disk-3 300'
	expect_equal "$(fold -v recurse=1 in.txt)" \
		$'my_client;main;read;write;serve;proxy;-;serve;fsync;complete;disk 500\nproxy;serve;fsync;complete;disk 300'
	expect_status 2 fold -v recursive=1 in.txt
}

test_every_kind_of_wake_and_dialect_agrees() {
	relay waking | fold -v recurse=1 >expected
	relay wakeup >wakeup.txt
	sed -E 's/prev_comm=(.*) prev_pid=([0-9]+) prev_prio=120 prev_state=(.)\+? ==> next_comm=(.*) next_pid=([0-9]+).*/\1:\2 [120] \3 ==> \4:\5 [120]/
		s/ comm=(.*) pid=([0-9]+) prio.*/ \1:\2 [120] CPU:000/' wakeup.txt >plugin.txt
	expect_no_match plugin.txt comm=
	sed -E 's/sched_wakeup(.*pid=2) .*/sched_stat_blocked\1 delay=300000 [ns]/
		s/sched_wakeup(.*pid=1) .*/sched_stat_sleep\1 delay=500000 [ns]/' wakeup.txt >stat.txt
	relay waking | wakechain collapse >chains
	expect_match chains '^my_client;main;read;--;write;serve;proxy;--;serve;fsync;--;complete;disk;--;\[running\] 300$'
	for file in wakeup.txt plugin.txt stat.txt; do
		fold -v recurse=1 $file | diff - expected
		wakechain collapse $file | diff - chains
	done
}

test_a_wake_that_is_reported_three_times_counts_once() {
	{
		switch 0 a:1 S b:2 read
		wake waking 100 b:2 a:1 write
		stat_sleep 110 b:2 a:1 110 enqueue
		wake wakeup 120 b:2 a:1 activate
		switch 130 b:2 S a:1 rest
		# This wake finds the thread still on its CPU, so it never sleeps.
		CPU=1 wake waking 200 c:3 a:1 write
		switch 210 a:1 S swapper:0 read
		wake wakeup 220 swapper:0 a:1 activate
		switch 250 swapper:0 R a:1 idle
		switch 300 a:1 S swapper:0 read
	} >in.txt
	expect_equal "$(fold -v record_wake_stack=1 in.txt)" 'a;read;enqueue;b 110'
	expect_equal "$(wakechain collapse --view wake --thread a in.txt)" \
		$'a;read;--;write;b 100\na;read;[runnable] 70'
}

test_a_waker_that_woke_earlier_adds_no_chain() {
	{
		switch 0 b:2 S c:3 poll
		wake waking 100 c:3 b:2 post
		switch 200 a:1 S b:2 read
		wake waking 300 b:2 a:1 write
	} | fold -v recurse=1 >out
	expect_equal "$(cat out)" $'a;read;write;b 100\nb;poll;post;c 100'
}

test_a_ring_of_wakers_keeps_lines_bounded() {
	local step
	for ((step = 0; step < 100; step++)); do
		wake waking $((step * 10)) t:$((step % 3 + 1)) t:$(((step + 1) % 3 + 1)) post
		switch $((step * 10 + 5)) t:$((step % 3 + 1)) S t:$(((step + 1) % 3 + 1)) wait
	done | fold -v recurse=1 >out
	expect_equal "$(awk -F ';-;' 'NF > most { most = NF } END { print most }' out)" 16
	expect_no_match out ';-;? [0-9]'
	expect_equal "$(total out)" $((98 * 15))
}

test_a_newline_in_a_name() {
	{
		switch 0 $'a\nb:1' S $'echoed\n:2' read
		wake waking 100 $'echoed\n:2' $'a\nb:1' write
	} >in.txt
	expect_status 0 fold -v record_wake_stack=1 in.txt
	expect_equal "$(cat stdout stderr)" 'a?b;read;write;echoed? 100'
}

test_cpu_samples_give_running_time_its_stacks() {
	{
		switch 0 a:1 S b:2 read
		event 30 b:2 '     30000 cpu-clock' '' 'crunch(int)' main
		event 100 b:2 '     70000 cpu-clock' '' pack main
		wake waking 100 b:2 a:1 write
		switch 100 b:2 S a:1 rest
	} | wakechain collapse --thread a >out
	expect_equal "$(cat out)" $'a;read;--;write;b;--;main;crunch;[running] 30\na;read;--;write;b;--;main;pack;[running] 70'
}

test_a_pid_in_place_of_the_tid_blames_no_leader() {
	relay waking | wakechain collapse --tid >expected
	relay waking | sed -E 's/^proxy +2 /proxy     9 /' >in.txt
	expect_status 0 wakechain collapse --tid in.txt
	diff stdout expected
	expect_match stderr 'pid without tid'
}

# expect_advice STATUS FILE REASON
expect_advice() {
	local verb
	for verb in collapse 'stackcollapse-perf-sched -v recurse=1'; do
		# shellcheck disable=SC2086 # a verb and its options
		expect_status "$1" wakechain $verb "$2"
		expect_match stderr "$3"
		expect_match stderr '^ +perf record -a -g .*-e sched:sched_switch -e sched:sched_waking'
		expect_match stderr '^ +perf script'
	done
}

test_poor_input_gets_the_reason_and_the_commands() {
	relay waking >good.txt
	expect_status 0 wakechain collapse good.txt
	expect_no_match stderr 'perf record'
	sed '/sched_waking/,/^$/d' good.txt >in.txt && expect_advice 0 in.txt 'no wake events'
	relay wakeup >in.txt && expect_advice 0 in.txt 'hides the waker'
	grep sched: good.txt >in.txt && expect_advice 0 in.txt 'no stacks'
	sed '/prev_pid=3/,/^$/d' good.txt >in.txt && expect_advice 0 in.txt 'Switches are missing'
	{ cat good.txt && echo 'proxy     2 [000] 100.000700: PERF_RECORD_LOST lost 1234'; } >in.txt
	expect_advice 0 in.txt 'lost 1,234 events'
	for time in 1 2 3; do switch $time a:1 S swapper:0 read; done >in.txt
	expect_advice 0 in.txt 'not look system-wide'
	sed -E 's/(sched_[a-z]+:).*/\1 /' good.txt >in.txt && expect_advice 1 in.txt 'no payloads'
	sed -E 's/ 100\.[0-9]+://' good.txt >in.txt && expect_advice 1 in.txt 'no time stamps'
	sed -E 's/ sched:[a-z_]+://' good.txt >in.txt && expect_advice 1 in.txt 'no names'
	expect_status 1 wakechain stackcollapse-perf-sched "$TESTDATA/perf/cases/go-methods.txt"
	expect_match stderr 'CPU samples, which .wakechain stackcollapse-perf. folds'
}

test_real_captures() {
	need_shared
	local path sched=$SHARED/perf-text/sched
	for path in "$sched"/*.folded; do
		expect_status 0 wakechain collapse --threads 3 "${path%.folded}.txt"
		cmp stdout "$path"
		expect_no_match stderr 'unreadable|perf record'
	done
	wakechain collapse "$sched/variants/small-B.txt" >expected
	for path in header pid show-lost task-events perf6.12 perf6.12-plugin; do
		expect_status 0 wakechain collapse "$sched/variants/small-B.$path.txt"
		cmp stdout expected
		expect_no_match stderr 'unreadable|perf record'
	done
	expect_advice 0 "$sched/variants/pertask-A.txt" 'not look system-wide'
	expect_advice 0 "$sched/variants/lost-B.txt" 'lost events'
	expect_advice 0 "$sched/variants/small-B.pid-nostack.txt" 'no stacks'
	expect_advice 1 "$sched/variants/small-B.perf6.3-nopayload.txt" 'libtraceevent'
}

test_same_lines_as_the_awk_script() {
	need_shared
	need gawk
	local name tid stack
	for name in relay fsync hogs; do
		for tid in 0 1; do
			for stack in 0 1; do
				set -- -v record_tid=$tid -v record_wake_stack=$stack "$SHARED/perf-text/sched/$name-A.txt"
				gawk -f "$SHARED/seeds/stackcollapse-perf-sched.awk.txt" "$@" | sort >expected
				fold "$@" 2>stderr | cmp - expected
			done
		done
	done
}

test_source_lines_and_unnamed_frames() {
	relay waking | sed 's/read+0x1f.*/&\n  io.c:12 (discriminator 3)/; s/main+0x1f\(.*\)/[unknown]\1\n  kiln[2210]/' >in.txt
	expect_equal "$(wakechain collapse --view offcpu --thread 1 in.txt)" 'my_client;[kiln];read 500'
	expect_equal "$(wakechain collapse --view offcpu --thread 1 --lines in.txt)" 'my_client;[kiln];read:io.c:12 500'
}

test_an_exec_by_another_thread_goes_on_under_the_leaders_id() {
	{
		switch 0 shell:1 S worker:3 wait
		event 40 tool:2 sched:sched_process_exec 'filename=/bin/a pid=2 tool pid=2 old_pid=3' execve
		wake waking 100 tool:2 shell:1 post
		switch 100 tool:2 S shell:1 rest
	} | wakechain collapse --thread 1 >out
	expect_equal "$(cat out)" 'shell;wait;--;post;tool;--;[running] 100'
}
