# shellcheck shell=bash
# The recorder on a bad day: what was written opens, losses are stated, and the command is unharmed.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/record.sh"

has_events() { [ "$(wakechain dump 2>/dev/null | grep -c ' switch ')" -gt 5 ]; }

# A command that sleeps in short turns until the file ./go exists.
start_patient() {
	wakechain record -- bash -c ': >ready; until [ -e go ]; do sleep 0.02; done; : >finished' 2>summary &
	recorder=$!
	defer end_job "$recorder"
	defer touch go
	wait_until test -e ready
}

expect_patient_to_finish() {
	touch go
	wait_until test -e finished
}

# The largest line of a ping-pong must be far shorter than the time for which events were lost.
expect_no_invented_wait() {
	expect_that "$(counted lost_events) > 0"
	expect_match summary '[1-9][0-9,]* lost'
	fold long --min "$1" --match get_byte
	expect_match notes 'lost'
	expect_match notes 'untraced'
	expect_no_match long .
}

is_loaded() { bpftool "$1" show id "$2" >/dev/null 2>&1; }
is_unloaded() { ! is_loaded "$@"; }

test_a_killed_recorder_leaves_a_capture_a_command_and_nothing_else() {
	need_bpf
	need bpftool
	start_patient
	wait_until has_events
	local kind id loaded
	loaded=$(cat "/proc/$recorder"/fdinfo/* | sed -n 's/^\(prog\|map\|link\)_id:\s*/\1 /p' | sort -u)
	expect_that "$(wc -l <<<"$loaded") > 10"
	# shellcheck disable=SC2086 # two words
	is_loaded ${loaded%%$'\n'*}
	kill -KILL "$recorder"
	expect_patient_to_finish
	fold chain
	expect_match chain "^sleep;.*nanosleep.*$TIMER"
	expect_match notes 'cut|killed|end'
	while read -r kind id; do wait_until is_unloaded "$kind" "$id"; done <<<"$loaded"
}

test_a_stopped_recorder_loses_events_and_says_so() {
	need_bpf
	spawn "$WORKLOADS/pingpong" 1000000000
	start_recorder -p $! --ring-size 256k
	kill -STOP "$recorder"
	sleep 2
	kill -CONT "$recorder"
	sleep 0.2
	stop_recorder INT
	expect_no_invented_wait 1s
	fold wall --view wall --thread ping
	expect_that "$(total wall) > 0 && $(total wall) < $(wakechain dump | tail -n 1 | cut -d ' ' -f 1) * 1e9 - 1e9"
}

test_a_ring_far_too_small_gives_untraced_time_and_a_count() {
	need_bpf
	# A recorder on the load's own CPU can keep up even so, unless it is held up for a moment.
	# shellcheck disable=SC2016 # the inner shell expands it
	record --ring-size 4k -- sh -c 'kill -STOP $PPID; "$0" 500; kill -CONT $PPID; "$0" 50000' \
		"$WORKLOADS/pingpong"
	expect_no_invented_wait 1s
	fold chain
	expect_no_match chain 'get_byte.*\[never woken\]'
	# What is not in the capture is in the count.
	expect_that "$(counted events) + $(counted lost_events) >= $(total out)"
}

test_a_full_disk_ends_recording_but_not_the_command() {
	need_bpf
	unshare -m true || skip "needs mount namespaces"
	mkdir small
	# shellcheck disable=SC2016 # the inner shell expands it
	expect_status 125 unshare -m sh -c 'mount -t tmpfs -o size=16k none small
		wakechain record -o small/capture -- "$0" 1000000000 0 2; status=$?
		cp small/capture wakechain.data; exit $status' "$WORKLOADS/pingpong"
	expect_match stderr 'small/capture: No space left'
	expect_match stdout '^[0-9]+ [0-9]+ [0-9]+$'
	wakechain dump >text 2>notes
	expect_match text '^info |0 info '
	expect_match notes 'cut|whole block'
}

test_a_closed_pipe_ends_recording() {
	need_bpf
	spawn bash -c 'while sleep 0.01; do :; done'
	local target=$! status=0
	wakechain record -p "$target" -o - 2>summary | head -c 100 >/dev/null || status=$?
	expect_equal "$status" 1
	expect_match summary 'standard output: Broken pipe'
	expect_no_match "/proc/$target/status" '^State:.[TZ]'
}

test_sigterm_ends_cleanly_and_reaches_the_command() {
	need_bpf
	start_patient
	kill -TERM "$recorder"
	expect_status 143 wait "$recorder"
	expect_match summary ' 0 lost'
	wakechain dump 2>notes | tail -n 1 | grep -q ' end '
	expect_no_match notes .
}

test_a_target_that_exits_ends_the_recording() {
	need_bpf
	record -- true
	fold wall --view wall
	expect_match wall '^true;'
	spawn sleep 100
	local target=$!
	start_recorder -p "$target"
	kill "$target"
	wait "$recorder"
	expect_match summary ' 0 lost'
}

test_a_target_that_forks_without_end() {
	need_bpf
	record -- "$WORKLOADS/churn" forks 0 500
	expect_equal "$(wakechain dump | grep -Ec ' wake .* flags=2$')" "$(cat out)"
	expect_equal "$(counted lost_events)" 0
	expect_that "$(counted whole_user_stacks) >= 0.99 * $(counted user_stacks)"
}

test_a_reused_id_is_another_thread() {
	need_bpf
	unshare --pid --fork --mount-proc true || skip "needs pid namespaces"
	ln -s "$(command -v sleep)" first
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --pid --fork --mount-proc wakechain record -- \
		bash -c './first 0.05 & wait; echo $!; "$0" reuse $!' "$WORKLOADS/rivals" >id
	fold offcpu --view offcpu --tid --match nanosleep
	expect_that "$(total offcpu "^first-$(cat id);") >= 0.049e9 && $(total offcpu "^heir-$(cat id);_start;") > 0"
	expect_equal "$(wakechain dump | grep " thread .* tid=$(cat id) " | cut -d ' ' -f 3 | sort -u | wc -l)" 2
}

test_a_shifted_clock_is_refused() {
	need_bpf
	unshare --time --monotonic 100 --fork true 2>/dev/null || skip "needs time namespaces"
	expect_status 125 unshare --time --monotonic 100 --fork wakechain record -- true
	expect_match stderr 'time namespace.*record from outside'
}

test_two_recorders_see_the_same() {
	need_bpf
	wakechain record -o outer.data -- wakechain record -o inner.data -- "$WORKLOADS/relay" 5 20
	local capture
	for capture in inner outer; do
		wakechain collapse "$capture.data" --view wall --thread backend >"$capture" 2>notes
		expect_clean_stacks "$capture"
	done
	local slept="slow_lookup.*$TIMER"
	expect_that "$(total inner "$slept") > 75000 && ($(total inner "$slept") - $(total outer "$slept"))^2 < 5000^2"
}

test_a_planted_symlink_is_not_followed() {
	need_bpf
	echo precious >victim
	ln -s victim wakechain.data
	ln -s victim wakechain.data.old
	record -- true
	expect_equal "$(cat victim)" precious
	[ ! -L wakechain.data ] || fail "the capture is a symlink"
}

test_a_capture_holds_no_stack_bytes_arguments_or_environment() {
	need_bpf
	need zstd
	SECRET=sesame-in-the-environment record -- bash -c 'read -rt 0.05 line <<<"" ; sleep 0.05; :' sesame-as-an-argument
	# Every block is a zstd frame after a 24-byte header that holds its size.
	local at=16 size
	while size=$(od -An -tu4 -j $((at + 8)) -N 4 wakechain.data 2>/dev/null) && [ -n "$size" ]; do
		dd if=wakechain.data iflag=skip_bytes,count_bytes skip=$((at + 24)) count=$((size)) status=none | zstd -dc
		at=$((at + 24 + size))
	done >contents
	grep -qa libc contents
	! grep -qa sesame contents || fail "a secret is in the capture"
	expect_that "$(wc -c <contents) < 32768"
}

test_the_listed_capabilities_suffice() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	need_bpf
	need setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "this kernel wants CAP_SYS_ADMIN for perf events"
	local all=+bpf,+perfmon,+syslog,+sys_ptrace,+dac_read_search
	spawn sleep 100
	chmod 777 .
	cp "$BUILD/wakechain-record" .
	setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=$all --ambient-caps=$all \
		./wakechain-record -p $! -d 0.1
	fold chain
	expect_match chain '^sleep;.*__libc_start_main;.*clock_nanosleep;.*;hrtimer_nanosleep;.*\[never woken\]'
	expect_status 1 setpriv --bounding-set=-all wakechain record -p $$
	expect_match stderr 'sudo.*CAP_BPF and CAP_PERFMON'
}

test_with_hidden_kernel_addresses_no_waker_is_guessed() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	need_bpf
	need setpriv taskset
	local few=(setpriv '--bounding-set=-all,+bpf,+perfmon')
	"${few[@]}" grep -qm 1 '^0* T _stext' /proc/kallsyms || skip "kernel addresses are shown to all"
	ln -s "$(command -v bash)" bystander
	spawn taskset -c 0 ./bystander -c 'while :; do :; done'
	"${few[@]}" wakechain record -- taskset -c 0 "$WORKLOADS/relay" 5 20
	fold wake --view wake
	expect_match notes 'kernel'
	expect_match wake '^client;.*;answer_client;.*;proxy '
	expect_that "$(total wake '^backend;.*slow_lookup.*\[(waker unknown|irq)\]') >= 0.075e9"
	expect_no_match wake ';bystander '
}
