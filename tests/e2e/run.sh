# shellcheck shell=bash
# wakechain run: the steps in a row, and what passes between them and the user.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

test_a_command_keeps_its_streams_and_its_status() {
	need_bpf
	expect_status 3 wakechain run -- sh -c 'sleep 0.2; cat; exit 3' <<<'passed through'
	expect_equal "$(cat stdout)" 'passed through'
	expect_match stderr 'nanosleep|timer'
	expect_match stderr 'wrote wakechain.html; the capture is wakechain.data'
	expect_match wakechain.html '</html>'
	wakechain dump >dumped
	expect_match dumped '^names '
}

test_the_picture_may_be_folded_lines_or_svg() {
	need_bpf
	expect_status 0 wakechain run -o out.folded --capture -kept.data -F 0 --no-follow \
		--ring-size 1M --preempt-stacks --as-root -- sleep 0.1
	expect_match out.folded '^sleep;.*nanosleep.*\[irq:timer\] [0-9]+$'
	wakechain collapse ./-kept.data | diff - out.folded
	wakechain dump ./-kept.data >dumped
	expect_match dumped '^info .*sample_hz=0 '
	expect_status 0 wakechain run -o out.svg -- sleep 0.1
	expect_match out.svg '</svg>'
}

test_it_takes_every_option_of_record_and_explain() {
	options() { wakechain "$1" --usage | grep -oE '\[(--[a-z][^]]*|-[A-Za-z] )' | sed 's/[= ].*//' | sort; }
	expect_equal "$(comm -23 <(options record) <(options run))" ''
	# Only perf's text is read by several threads.
	expect_equal "$(comm -23 <(options explain) <(options run))" '[--threads'
}

test_for_a_process_the_explanation_is_the_result() {
	need_bpf
	spawn sh -c 'while :; do sleep 0.02; done'
	expect_status 0 wakechain run -p $! -d 0.3
	wakechain explain | diff - stdout
}

has_events() { wakechain dump 2>/dev/null | grep ' switch ' >/dev/null; }

test_a_signal_ends_the_recording_and_the_rest_still_runs() {
	need_bpf
	spawn sh -c 'while :; do sleep 0.02; done'
	target=$!
	spawn wakechain run -p $target -o out.folded >stdout
	wait_until has_events
	kill -TERM $!
	wait $!
	expect_match out.folded '^sh;'
	kill -0 $target
}

test_ctrl_c_reaches_the_command_once_and_the_rest_still_runs() {
	need_bpf
	need script
	cat >patient <<'END'
trap 'echo interrupted >>signals' INT
until [ -e signals ]; do sleep 0.05; done
sleep 0.2
END
	{ wait_until has_events && printf '\003' && wait_until test -e out.folded; } |
		SHELL=/bin/sh script -qec 'exec wakechain run -o out.folded -- sh patient' /dev/null >terminal
	expect_equal "$(cat signals)" interrupted
	expect_match out.folded '^sh;'
}

test_an_earlier_capture_is_never_explained_in_place_of_a_failed_one() {
	need_bpf
	cp "$TESTDATA/captures/relay-v1.data" wakechain.data
	expect_status 1 wakechain run -p 2147483646
	expect_status 127 wakechain run -- ./no-such-command
	expect_match stderr no-such-command
	[ ! -e wakechain.html ]
}

test_mistakes_are_found_before_the_command_runs() {
	expect_status 2 wakechain run
	expect_match stderr 'say what to trace'
	expect_status 2 wakechain run -o out.data -- touch ran
	expect_match stderr 'must end in .html, .svg or .folded'
	expect_status 2 wakechain run --capture - -- touch ran
	expect_status 2 wakechain run -d soon -- touch ran
	expect_status 125 wakechain run -o nowhere/out.html -- touch ran
	expect_match stderr 'cannot write nowhere/out.html'
	[ ! -e ran ]
}

test_under_sudo_only_the_recorder_is_root() {
	need_bpf
	[ "$EUID" = 0 ] || skip "needs root"
	mkdir bin home
	cp "$BUILD"/wakechain-{run,record,symbolize,collapse} bin
	printf '#!/bin/sh\nprintf "explained by "; id -u\n' >bin/wakechain-explain
	chmod -R a+rx bin
	chown 54321 home
	export SUDO_UID=54321 SUDO_GID=54321
	expect_status 0 bin/wakechain-run -o home/out.folded --capture home/out.data -- id -u
	expect_equal "$(cat stdout)" 54321
	expect_match stderr '^explained by 54321$'
	expect_equal "$(stat -c %u home/* | xargs)" '54321 54321'

	expect_status 0 bin/wakechain-run -o out.folded -- sleep 0.01
	expect_match stderr 'staying root after the recording'
	expect_match out.folded '^sleep;'
}
