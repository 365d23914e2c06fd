# shellcheck shell=bash
# The target filter, the command and the loader, which all tracing verbs share; seen through runqslower.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/live.sh"

names() { lines wait 'map(.comm) | unique | join(" ")'; }

# nap_as NAME: a process of that name sleeps for a moment.
nap_as() {
	ln -sf "$(command -v sleep)" "$1"
	"./$1" 0.01
}

test_a_command_brings_children_and_orphans_but_no_launcher() {
	need_bpf
	need jq
	ln -s "$(command -v sleep)" child
	ln -s "$(command -v sleep)" orphan
	# A sleep has only one wake, which some virtual machines withhold now and then.
	wakechain runqslower --json -o out 0 -- bash -c 'for _ in 1 2 3; do
		./child 0.01; (./orphan 0.05 &) | read -r || true; done'
	expect_equal "$(names)" "bash child orphan"
}

test_a_pid_brings_no_children() {
	need_bpf
	need jq
	start_tracer wakechain runqslower --json -p $$ 0
	nap_as child
	stop_tracer
	expect_equal "$(lines wait 'map(.pid) | unique[]')" $$
}

reuse_an_id() {
	source "$ROOT/tests/lib.sh"
	source "$ROOT/tests/live.sh"
	spawn sleep 100
	local survivor=$!
	hold rivals hog 1
	start_tracer wakechain runqslower --json -p "$held,$survivor" 0
	release
	"$WORKLOADS/rivals" reuse "$held"
	stop_tracer
	echo "$held" >id
}

test_ids_are_a_containers_own_and_a_reused_one_is_not_traced() {
	need_bpf
	need jq unshare
	unshare --pid --fork --mount-proc true || skip "needs pid namespaces"
	export -f reuse_an_id
	unshare --pid --fork --mount-proc bash -c reuse_an_id
	expect_that "$(cat id) < 100"
	expect_match out "\"comm\":\"hog-1\",\"pid\":$(cat id),"
	expect_no_match out '"comm":"heir"'
	expect_status 125 unshare --pid --fork wakechain runqslower -- true
	expect_match stderr 'mount -t proc'
}

test_a_cgroup_covers_descendants_and_follows_moves() {
	need_bpf
	need jq
	local home group
	home=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)$(sed -n 's/^0:://p' /proc/self/cgroup)
	group=$home/wakechain-test-$$
	[ -w "$home/cgroup.procs" ] || skip "needs a cgroup v2 to write in"
	mkdir -p "$group/below"
	defer rmdir "$group/below" "$group"
	start_tracer wakechain runqslower --json --cgroup "$group" 0
	(
		nap_as before
		echo 0 >"$group/below/cgroup.procs"
		nap_as below
		echo 0 >"$group/cgroup.procs"
		nap_as inside
		echo 0 >"$home/cgroup.procs"
		nap_as after
	)
	stop_tracer
	expect_equal "$(lines wait 'map(.comm) - ["bash", "ln"] | unique | join(" ")')" "below inside"
}

test_an_unknown_target_is_named() {
	expect_status 1 wakechain runqslower -p 4194305
	expect_match stderr 'no process has the id 4194305'
	expect_status 1 wakechain runqslower -t 4194305
	expect_match stderr 'no thread has the id 4194305'
	expect_status 1 wakechain runqslower --cgroup /no/such
	expect_match stderr '/no/such: no such cgroup'
	expect_status 1 wakechain runqslower --cgroup "$PWD"
	expect_match stderr 'not a cgroup v2'
}

test_the_status_is_the_commands() {
	need_bpf
	expect_status 7 wakechain runqslower -- sh -c 'exit 7'
	# shellcheck disable=SC2016 # the inner shell expands it
	expect_status 137 wakechain runqslower -- sh -c 'kill -KILL $$'
	expect_status 127 wakechain runqslower -- no-such-command
	expect_match stderr 'no-such-command: command not found'
	touch plain
	expect_status 126 wakechain runqslower -- ./plain
	expect_status 125 wakechain runqslower --cgroup /no/such -- touch ran
	expect_status 125 wakechain runqslower -o /dev/full -- touch ran
	[ ! -e ran ] || fail "the command ran although tracing failed"
}

test_a_command_inherits_what_we_were_given_and_no_more() {
	need_bpf
	local show=(grep -h -e '^Sig[BI]' -e '^Max' /proc/self/status /proc/self/limits)
	ulimit -Sn 200
	exec 7</dev/null
	"${show[@]}" >expected
	ls /proc/self/fd >>expected
	wakechain funclatency -o out "$WORKLOADS/calls:empty" -- "${show[@]}" >actual
	wakechain runqslower -o out -- ls /proc/self/fd >>actual
	diff expected actual
}

test_under_sudo_a_command_is_the_callers() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	id nobody || skip "needs the user nobody"
	need_bpf
	# shellcheck disable=SC2016 # the inner shell expands it
	local show=(sh -c 'id; echo "$HOME"')
	SUDO_UID=$(id -u nobody) SUDO_GID=$(id -g nobody)
	export SUDO_UID SUDO_GID
	expect_equal "$(wakechain runqslower -o /dev/null -- "${show[@]}")" \
		"$(id nobody && getent passwd nobody | cut -d : -f 6)"
	expect_equal "$(wakechain runqslower -o /dev/null --as-root -- "${show[@]}")" "$("${show[@]}")"
}

test_sigterm_ends_tracing_and_is_passed_on() {
	need_bpf
	start_tracer wakechain runqslower --json -- bash -c 'trap "exit 9" TERM; : >ready; while sleep 0.02; do :; done'
	wait_until test -e ready
	kill -TERM "$tracer"
	expect_status 9 wait "$tracer"
	expect_match out '"type":"end"'
}

test_ctrl_c_reaches_a_command_once() {
	need_bpf
	need script
	script -qec true /dev/null || skip "needs a pseudo-terminal"
	# shellcheck disable=SC2094 # it types once it sees the prompt
	{
		wait_until grep -qs ready screen
		printf '\003'
		wait_until grep -q interrupts: screen
	} | SHELL=/bin/bash script -qefc "exec wakechain runqslower -o out -- ${WORKLOADS@Q}/rivals count-sigint" /dev/null >screen
	expect_match screen 'interrupts: 1'
}

child_of_tracer() { grep -ls "^PPid:.$tracer\$" /proc/[0-9]*/status >child || [ -s child ]; }
child_is_gone() { ! grep -qs '^State:.[^Z]' "$(cat child)"; }

test_our_death_ends_a_held_command_and_spares_a_running_one() {
	need_bpf
	# With no room for its header, the tracer never gets as far as the release.
	mkfifo full
	exec 7<>full
	dd if=/dev/zero of=full oflag=nonblock 2>/dev/null || true
	wakechain runqslower -- touch ran >full &
	tracer=$!
	wait_until child_of_tracer
	kill -KILL "$tracer"
	wait_until child_is_gone
	[ ! -e ran ] || fail "the command ran untraced"

	start_tracer wakechain runqslower -- bash -c ': >ready; until [ -e go ]; do sleep 0.02; done; : >finished'
	wait_until test -e ready
	kill -KILL "$tracer"
	wait "$tracer" || touch go
	wait_until test -e finished
}

test_a_closed_pipe_ends_tracing() {
	need_bpf
	spawn bash -c 'while sleep 0.01; do :; done'
	wakechain runqslower -p $! 0 | head -n 3 >out
	expect_equal "$(wc -l <out)" 3
}

test_two_capabilities_suffice_and_their_lack_is_explained() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	need_bpf
	need setpriv
	expect_status 0 setpriv --bounding-set=-all,+bpf,+perfmon wakechain runqslower 0 -- sleep 0.01
	expect_match stdout ' sleep '
	expect_status 1 setpriv --bounding-set=-all wakechain runqslower -p $$
	expect_match stderr 'sudo.*CAP_BPF and CAP_PERFMON'
	expect_equal "$(wc -l <stderr)" 1
}
