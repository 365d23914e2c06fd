# shellcheck shell=bash
# What perf, ftrace, bpftrace and bcc give people. The .gz files are real traces of `relay 3 20`.
source "$ROOT/tests/lib.sh"

TOOLS=$TESTDATA/tools

# expect_lines ARG... <EXPECTED: the lines of `collapse`. Its notes are left in ./stderr.
expect_lines() {
	expect_status 0 wakechain collapse "$@" </dev/null
	diff - stdout
}

test_every_layout_of_ftrace_leads_from_the_client_to_the_backends_sleep() {
	local file
	for file in "$TOOLS"/*.gz; do
		expect_status 0 wakechain collapse "$file" --thread client
		expect_no_match stderr unreadable
		expect_no_match stdout 'trace_event_raw|__traceiter|\+0x|ffffffff'
		total stdout '^client;.*proxy;--;.*courier;--;.*backend;--;.*\[irq(:timer)?\] ' >sum
		expect_that "$(<sum) >= 60000 && $(<sum) < 62000"
	done
	wakechain explain "$TOOLS/trace-cmd.txt.gz" --thread client --json >answer 2>stderr
	expect_match answer '"summary":"client waited for data from proxy, .* backend, which was sleeping'
	expect_match stderr "names only the kernel's frames"
	wakechain collapse "$TOOLS/ftrace-tgid-no-flags.txt.gz" >/dev/null 2>stderr
	expect_match stderr 'no flags, so a thread that an interrupt landed on'
}

test_flags_tell_an_interrupt_from_the_thread_that_it_landed_on() {
	expect_lines "$TOOLS/systrace.txt" --thread RenderThread <<-END
		RenderThread;--;Binder:700_2;--;[running] 2000
		RenderThread;--;[irq] 4000
	END
	expect_match stderr 'buffer overflowed'
}

test_perf_text_is_not_taken_for_ftrace_where_a_name_ends_in_a_number() {
	local header time
	for header in 'jbd2/vda-8   128/128   ' 'jbd2/vda-8   128 [000]' 'jbd2/vda-8 [000]'; do
		for time in '1.000000 128 S 0' '1.002000 0 R 128'; do
			# shellcheck disable=SC2086 # four words
			printf "$header  %s: sched:sched_switch: prev_comm=a prev_pid=%s prev_prio=1 prev_state=%s ==> next_comm=a next_pid=%s next_prio=1\n" $time
		done >text
		expect_lines text --view offcpu <<<'a 2000'
	done
}

test_bpftrace_has_its_first_map_with_stacks_and_the_kernels_frames_last() {
	expect_lines "$TOOLS/bpftrace.txt" <<-END
		0 5
		kworker/0:1;kthread;worker_thread;__schedule 200
		pool_worker;[oven];Oven::preheat;nanosleep;do_nanosleep;__schedule 700
	END
	expect_match stderr '@waited, counts, and not @wakes'
	printf '@h[\n    schedule+1\n]: \n[0, 1)  3 |@@@|\n' >histogram
	expect_status 1 wakechain collapse histogram
	expect_match stderr '@h has no values .* sum\(\) or count\(\)'
}

test_bcc_has_its_stacks_in_microseconds() {
	expect_lines "$TOOLS/bcc.txt" --unit ns --view offcpu <<-END
		timer;nanosleep;do_nanosleep;__schedule 990000
		tray_2;[Missed Kernel Stack] 10000
		tray_2;[unknown];save_tray;fsync;__x64_sys_fsync;io_schedule;schedule;finish_task_switch.isra.0 9000000
	END
	wakechain explain "$TOOLS/bcc.txt" --json >answer
	expect_match answer '"summary":"tray_2 was waiting for .* under save_tray \(90% of the time off a CPU\).* cannot tell'
	expect_lines "$TESTDATA/fuzz/tools/offwaketime.txt" <<<'b;main;schedule;--;wake;main;a 7'
	printf '    target:          b\n    ffffffff81000001 wake\n    ffffffff81000002 write\n    waker:           a\n        7\n' >wakeuptime
	expect_lines wakeuptime <<<'b;--;wake;write;a 7'
}

test_switch_records_give_sleeps_preemptions_and_exits() {
	expect_lines "$TOOLS/switch-records.txt" --view wall <<-END
		mixer;[runnable] 3000
		mixer;[running] 16000
		oven;[running] 4000
		oven;preheat;do_nanosleep;[waker unknown] 8000
	END
}

test_every_verb_takes_counted_stacks_or_says_what_it_needs() {
	local file
	for file in "$TOOLS"/{bcc,bpftrace}.txt; do
		wakechain explain "$file" 2>/dev/null | tr '\n' ' ' >answer
		expect_match answer 'cannot tell'
		wakechain report "$file" -o page.html 2>/dev/null
		wakechain export "$file" --format pprof -o - 2>/dev/null | gzip -dc >profile
		expect_match profile do_nanosleep
		expect_status 0 wakechain diff "$file" "$file"
		expect_status 1 wakechain export "$file" --format csv -o rows
		expect_match stderr 'only be exported with --format pprof'
		expect_status 2 wakechain collapse "$file" --view runq
		expect_status 2 wakechain explain "$file" --min 1ms
	done
	[ ! -e rows ]
}

test_files_as_people_save_them_give_the_same_lines() {
	local file
	gzip -dc "$TOOLS/trace-cmd.txt.gz" >trace-cmd.txt
	for file in "$TOOLS"/*.txt trace-cmd.txt; do
		{ printf '\357\273\277From the slow host\n' && cat "$file"; } | sed 's/$/\r/' | head -c -2 >saved
		wakechain collapse "$file" 2>/dev/null | expect_lines saved
	done
}

test_samples_of_perf_are_counted_by_event() {
	sample() { printf 'oven 7 %s: %s %s: \n\t 1 %s+0x1 (%s)\n\t 2 main (/opt/demo/oven)\n\n' "$@"; }
	{
		sample 1.000001 30 cpu_atom/cycles/P stir '/ (deleted)'
		sample 1.000002 50 cpu_core/cycles/P 'py::stir:/srv/app (old)/a.py' /tmp/perf-7.map
		sample 1.000003 70 cpu_core/branches/P stir /opt/demo/oven
		# shellcheck disable=SC2016 # these are Rust's escapes
		sample 18446744069.414584 9000 offcpu-time '_$LT$a..B$u20$as$u20$C$GT$::rest::h0123456789abcdef' /opt/demo/oven
	} >samples
	expect_lines samples <<<'oven;main;<a::B as C>::rest 9'
	expect_match stderr 'not those of cpu_atom/cycles/P, which --view cpu shows'
	expect_lines samples --view cpu <<-END
		oven;main;py::stir:/srv/app (old)/a.py 50
		oven;main;stir 30
	END
}

test_perf_data_is_read_through_perf() {
	need perf
	perf record -q -N -g -e cs -c 1 --switch-events -o switches.data -- "$WORKLOADS/relay" 3 20 >/dev/null ||
		skip "needs the privilege to run perf record"
	gzip -c switches.data | wakechain collapse - --view offcpu --no-inline >folded 2>stderr
	expect_that "$(total folded '^backend;.*nanosleep') >= 60000"
	expect_match stderr 'no wake events'
	head -c 200 switches.data >cut.data
	expect_status 1 wakechain collapse cut.data
	expect_match stderr 'cut.data: .perf script. could not read it'
}

test_a_verb_that_refuses_folded_lines_names_those_that_take_them() {
	echo 'main;work 12' >lines
	expect_status 1 wakechain explain lines
	expect_match stderr 'folded lines, .wakechain report. draws them'
	echo 'no such thing' >prose
	expect_status 1 wakechain explain prose
	expect_no_match stderr folded
}

test_other_formats_are_refused_by_name() {
	refused() {
		printf '%b' "$1" >input
		expect_status 1 env PATH="$BUILD" wakechain report input -o page.html
		expect_match stderr "$2"
	}
	refused 'PERFILE2\0' 'perf is not installed'
	refused ' time cpu  task name   wait time  sch delay   run time\n 1.0 [0] a[1] 0.1 0.2 0.3\n' 'perf sched timehist.; give the perf.data'
	refused '\027\010Dtracing7\0' 'trace-cmd report'
	refused '# tracer: function_graph\n 1) 0.1 us | f();\n' function_graph
	refused '# tracer: nop\n  a-1 [000] d... 12345: sched_switch: x\n' 'input:2: its clock counts ticks'
	refused '# tracer: nop\n  a-1 [000] d... 1.5: irq_entry: x\n' 'no sched_switch events'
	[ ! -e page.html ]
}

test_the_shared_reports_pass_their_checks() {
	need_shared
	need python3
	local input
	for input in "$SHARED"/reports/*/input.txt; do
		(cd "${input%/*}" && WAKECHAIN=$BUILD/wakechain ./check) || fail "${input%/*}"
	done
}
