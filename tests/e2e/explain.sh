# shellcheck shell=bash
# explain and diff on perf text and folded lines.
source "$ROOT/tests/lib.sh"

expect_json() { jq -e "$1" stdout >/dev/null || fail "not so: $1: $(head -c 2000 stdout)"; }

# convoy ROUNDS HOLD_MS [WAITER [FUNCTION]]: perf text in which, every 100 ms, a thread waits for a
# mutex whose holder sleeps.
convoy() {
	WAITER=${3:-waiter} FUNCTION=${4:-update} awk -v rounds="$1" -v hold="$2" '
		function event(name, tid, ms, what, frames, i, n, list) {
			printf "%s %d [00%d] %.6f: sched:%s\n", name, tid, tid % 2, 1 + ms / 1000, what
			n = split(frames, list, "\t")
			for (i = 1; i <= n; i++)
				printf "\t%s %s (%s)\n", list[i] ~ /^(__|hr|asm)/ ? "ffffffff81000000" : "401000",
					list[i], list[i] ~ /^(__|hr|asm)/ ? "[kernel.kallsyms]" : "/bin/app"
			print ""
		}
		function change(from, from_tid, state, to, to_tid, ms, frames) {
			event(from, from_tid, ms, sprintf("sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 " \
				"prev_state=%s ==> next_comm=%s next_pid=%d next_prio=120", from, from_tid, state,
				to, to_tid), frames)
		}
		function wake(waker, waker_tid, name, tid, ms, frames) {
			event(waker, waker_tid, ms, "sched_waking: comm=" name " pid=" tid " prio=120 target_cpu=000", frames)
			change("swapper", 0, "R", name, tid, ms, "")
		}
		BEGIN {
			waiter = ENVIRON["WAITER"]
			for (ms = 0; ms < 100 * rounds; ms += 100) {
				change(waiter, 11, "S", "swapper", 0, ms, "__x64_sys_futex\tpthread_mutex_lock\t" ENVIRON["FUNCTION"])
				change("holder", 12, "S", "swapper", 0, ms, "__x64_sys_clock_nanosleep\tback_off")
				wake("swapper", 0, "holder", 12, ms + hold, "hrtimer_wakeup\tasm_sysvec_apic_timer_interrupt")
				wake("holder", 12, waiter, 11, ms + hold, "__x64_sys_futex")
			}
			change("holder", 12, "X", "swapper", 0, ms, "")
		}'
}

test_json_has_the_causes() {
	need jq
	convoy 5 80 >in.txt
	expect_status 0 wakechain explain --json in.txt
	expect_json '.version == 1 and .total_ns == 800e6 and (.causes | length) == 1'
	expect_json '.causes[0] | .kind == "timer" and .thread == "holder" and .ns == 800e6 and
		.stack == ["back_off", "__x64_sys_clock_nanosleep"] and .own_ns == 400e6 and .others_ns == 400e6'
	expect_json '.waits | any(.for == "a mutex" and .count == 5 and .p99_ns == 80e6 and .ends == [{cause: 0, ns: 400e6}])'

	expect_status 0 wakechain explain --json --thread waiter --to 0.25 -U - <in.txt
	expect_json '.total_ns == 210e6 and .causes[0].stack == ["back_off"]'
	expect_status 0 wakechain explain --thread nobody in.txt
	expect_match stdout '^No wait passes the filters'
}

test_names_stay_text_and_the_last_command_runs() {
	need jq
	# shellcheck disable=SC2016 # the names are meant to look like commands
	local thread=$'$(>x)\'\e[2J\xff"' function=$'`>y`\e]0\xc2\x9b</script>' file='-a b$(>z).txt'
	convoy 5 80 "$thread" "$function" >"./$file"
	expect_status 0 wakechain explain --match '>y' -- "$file"
	expect_no_match stdout $'[\x01-\x1f\xff\x9b]'
	expect_match stdout '^\$\(>x\).* waited for a mutex in .>y.*, held by holder'
	bash -c "$(sed -n 's/^Closer: //p' stdout)" 2>errors
	expect_no_match errors 'nothing to show'
	[[ -s closer.html && ! -e x && ! -e y && ! -e z ]] || fail "wrong files: $(ls)"

	expect_status 0 wakechain explain --json -- "$file"
	expect_json '.waits | any(.threads[0].name | contains("(>x)"))'
	expect_no_match stdout '</script>'
	convoy 5 10 "$thread" "$function" | sed 's/back_off/\x1b[2J/' >other.txt
	expect_status 0 wakechain diff other.txt "./$file"
	expect_no_match stdout $'[\x01-\x1f\xff\x9b]'
}

test_real_recordings_fit_a_screen_and_agree_with_collapse() {
	need jq
	need_shared
	local file
	for file in "$SHARED"/perf-text/sched/*-[ABC].txt "$SHARED"/chains/*.txt; do
		expect_status 0 wakechain explain "$file"
		expect_that "$(wc -l <stdout) <= 44 && $(grep -v ^Closer stdout | wc -L) <= 100"
		wakechain collapse --unit ns "$file" >folded 2>/dev/null
		expect_status 0 wakechain explain --json "$file"
		expect_json "([.causes[].ns] | add // 0) == .total_ns and .total_ns + .idle_ns == $(total folded)"
	done
	expect_status 0 wakechain explain --json "$SHARED/perf-text/sched/relay-B.txt"
	expect_json '.causes[0] | .kind == "timer" and .thread == "backend"'
	expect_status 0 wakechain explain --json "$SHARED/perf-text/sched/hogs-B.txt"
	expect_json '.causes[0] | .kind == "runqueue" and (.cpu_holders[0].name | test("^hog-"))'
}

test_diff_allows_for_different_lengths() {
	need jq
	convoy 5 20 >short.txt
	convoy 20 20 >long.txt
	convoy 20 50 >slow.txt
	expect_status 0 wakechain diff short.txt long.txt
	expect_match stdout '^No cause changed'
	expect_status 0 wakechain diff --json short.txt slow.txt
	expect_json '.scale == "time" and .factor == 4 and (.causes[0] | .thread == "holder" and
		.before == 800e6 and .after == 2000e6 and .change == 1200e6)'
	expect_status 0 wakechain diff --scale none slow.txt short.txt
	expect_match stdout 'Shrank'
	expect_match stdout '-1.80 s +2.00 s +200 ms +holder: sleeping in clock_nanosleep under back_off'

	expect_status 0 wakechain diff --folded --view offcpu short.txt slow.txt
	expect_equal "$(cat stdout)" 'holder;back_off;__x64_sys_clock_nanosleep 400000 1000000
waiter;update;pthread_mutex_lock;__x64_sys_futex 400000 1000000'
}

test_diff_reads_folded_lines() {
	need jq
	printf '%s\n' 'w-1;a;--;db;--;save;__x64_sys_fsync;--;[irq:block] 30' 'w-1;[runnable] 70' \
		'web;__x64_sys_accept4;[never woken] 5000' >before
	printf '%s\r\n' 'w-#;b;--;db;--;save;__x64_sys_fsync;--;[irq:block] 120' 'w-#;[runnable] 70' \
		'db;sort;[running] 10' >after
	expect_status 0 wakechain diff --json before after
	expect_json '.scale == "total" and [.causes[] | [.kind, .before, .after]] ==
		[["runqueue", 140, 70], ["disk", 60, 120], ["cpu", 0, 10]]'
	expect_status 0 wakechain diff --scale none before after
	expect_match stdout '^The largest change, up from 30 to 120: db was waiting for the disk in fsync under save'
	expect_status 0 wakechain diff --folded --keep-idle --scale none before - <after
	expect_match stdout '^web;.* 5000 0$'

	convoy 5 20 >trace.txt
	wakechain collapse trace.txt >trace.folded
	expect_status 0 wakechain diff trace.folded trace.txt
	expect_match stdout '^No cause changed'
}

test_diff_keeps_folded_lines_to_a_budget() {
	cp "$TESTDATA/chains/queue.txt" .
	expect_status 0 wakechain diff --folded --keep-idle --keep-repeats --budget 1 queue.txt queue.txt
	expect_match stdout ';\[more waits\];--;worker;--;\[running\] 2000 2000$'
	expect_match stderr 'queue.txt: 33.3% of the time'
	expect_status 2 wakechain diff --budget 1 queue.txt queue.txt
}

# synced_by FUNCTION JOURNAL VALUE: a line in which a kernel thread does the waiting for db.
synced_by() { echo "db;$1;__x64_sys_fsync;--;$2;--;kthread;kjournald2;--;[irq:block] $3"; }

test_diff_ignores_numbers_in_threads_but_not_in_functions() {
	need jq
	{ synced_by step1 jbd2/sda1 30 && synced_by step2 jbd2/sda1 10; } >before
	{ synced_by step1 jbd2/sda2 10 && synced_by step2 jbd2/sda2 35; } >after
	expect_status 0 wakechain diff --json --scale none before after
	expect_json '[.causes[] | [.before, .after]] == [[10, 35], [30, 10]]'
	expect_json '.causes[0].text == "db: waiting for the disk in fsync under step2, through jbd2/sda2"'
}

test_diff_guesses_no_client_across_hops_that_were_left_out() {
	need jq
	echo 'web;read;--;proxy;--;[more waits];--;jbd2;--;kthread;kjournald2;--;[irq:block] 5' >lines
	expect_status 0 wakechain diff --json lines lines
	expect_json '[.causes[].text] == ["jbd2: waiting for the disk in kjournald2"]'
}

test_wrong_usage_and_bad_input() {
	echo 'a;b 1' >lines
	: >empty
	expect_status 1 wakechain explain
	expect_match stderr 'wakechain.data'
	expect_status 1 wakechain explain empty
	expect_status 1 wakechain explain lines
	expect_status 2 wakechain explain a b
	expect_status 2 wakechain diff lines
	expect_status 2 wakechain diff - -
	expect_status 2 wakechain diff --json --folded lines lines
	expect_status 2 wakechain diff --brief lines lines
	expect_status 2 wakechain diff --scale time lines lines
	expect_status 2 wakechain diff --min 1ms lines lines
	expect_match stderr 'lines holds folded lines'
	expect_status 1 wakechain diff lines missing
	expect_match stderr 'missing'
	expect_status 1 bash -c 'wakechain diff lines lines >/dev/full'
}
