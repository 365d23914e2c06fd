# shellcheck shell=bash
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"

need_delay_module() {
	need_guest
	module=${GUEST_MODULES:-}/preemptirq_delay_test.ko
	[ -e "$module" ] || skip "needs the kernel called tracing"
}

# delay irq|preempt: three sections of 50 ms. The module stays, as its names are still needed.
delay() {
	busybox insmod "$module" "test_mode=$1" delay=50000 burst_size=3
	defer busybox rmmod preemptirq_delay_test
	wait_until found_three
	stop_tracer
}
found_three() { (($(grep -Ec '^TASK: (irq|preempt)_test |"comm":"(irq|preempt)_test"' out) >= 3)); }

test_finds_interrupts_off_for_50_ms() {
	need_delay_module
	start_tracer wakechain criticalstat -d 45000
	delay irq
	expect_equal "$(head -n 1 out)" 'Finding critical section with IRQ disabled for > 45000us'
	grep -A 4 '^TASK: irq_test' out >found
	expect_equal "$(grep -Ec '^TASK: irq_test \(pid +[0-9]+ tid +[0-9]+\) Total Time: [0-9]+\.[0-9]{3}us$' found)" 3
	expect_equal "$(grep -c '^Section start: execute_preemptirqtest -> preemptirq_delay_run$' found)" 3
	expect_equal "$(grep -c '^Section end:   execute_preemptirqtest -> preemptirq_delay_run$' found)" 3
	expect_equal "$(grep -c '^  execute_preemptirqtest+0x' found)" 3
	expect_equal "$(awk '/^TASK/ && $NF + 0 < 49900' found)" ""
	expect_no_match out 'bpf_|trace_hardirqs'
}

test_finds_preemption_off_for_50_ms() {
	need_delay_module
	start_tracer wakechain criticalstat -p -d 45000 --json
	delay preempt
	local found='map(select(.comm == "preempt_test" and .end_stack[-1] == "execute_preemptirqtest"))'
	expect_equal "$(lines section "$found | map(.ns >= 49.9e6 and .start_stack == .end_stack[-2:]) | join(\" \")")" \
		"true true true"
}

test_idle_time_is_no_section() {
	need_delay_module
	local mode
	for mode in -i -p; do
		# Emulation stretches real sections when the host is busy, but not to the length of this sleep.
		start_tracer wakechain criticalstat $mode -d 300000 --json
		kill -STOP "$tracer"
		sleep 3
		kill -CONT "$tracer"
		stop_tracer
		expect_equal "$(lines section length)" 0
	done
}

test_without_tracepoints_it_names_the_options() {
	need_bpf
	if has irq_tracepoints || has preempt_tracepoints; then skip "this kernel has them"; fi
	expect_status 1 wakechain criticalstat
	expect_match stderr "Linux $(uname -r | cut -d . -f 1,2).*CONFIG_IRQSOFF_TRACER=y"
	expect_status 1 wakechain criticalstat -p
	expect_match stderr CONFIG_PREEMPT_TRACER=y
	expect_status 1 wakechain criticalstat -p -i
	expect_match stderr CONFIG_IRQSOFF_TRACER=y
}

test_wrong_usage() {
	expect_status 2 wakechain criticalstat -p 1234
	expect_match stderr 'takes no pid'
	expect_status 2 wakechain criticalstat -d long
}
