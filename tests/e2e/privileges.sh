# shellcheck shell=bash
# What cannot give up its privileges reads nothing of the traced program, and runs nothing.
source "$ROOT/tests/lib.sh"

need_root() {
	need_bpf
	[ "$EUID" = 0 ] || skip "needs root"
}

# deny CALL ERRNO COMMAND...: an errno of 0 skips the call and reports success.
deny() { "$WORKLOADS/deny" "$@"; }

test_a_thread_that_keeps_its_capabilities_parses_nothing() {
	need_root
	echo precious >earlier
	local verb refusal
	for verb in record offcputime; do
		for refusal in 'capset 1' 'capset 0' 'prctl 1'; do
			# shellcheck disable=SC2086 # two words
			expect_status 125 deny $refusal wakechain $verb -o earlier -- touch ran
			expect_match stderr "cannot give up privileges.*${refusal% *}.*seccomp"
		done
	done
	spawn sleep 100
	expect_status 1 deny capset 1 wakechain record -o earlier -p $!
	expect_equal "$(cat earlier)" precious
	[ ! -e ran ]
}

test_a_live_tool_finds_names_without_its_capabilities() {
	need_root
	need strace
	need_plain_build
	strace -f -e trace=capset,openat -o calls wakechain offcputime -f -- sleep 0.05 >stacks
	expect_match stacks nanosleep
	# Only the symbolizer looks for debug files.
	local thread threads
	threads=$(awk '/usr.lib.debug/ { print $1 }' calls | sort -u)
	[ -n "$threads" ] || fail "nothing looked for names"
	for thread in $threads; do expect_match calls "^$thread +capset"; done
}

test_what_cannot_become_the_sudo_user_does_not_run_as_root() {
	need_root
	export SUDO_UID=54321 SUDO_GID=54321
	local call
	for call in setuid setgid setgroups; do
		expect_status 125 deny $call 1 wakechain record -- touch ran
		expect_match stderr 'cannot run touch as the user who called sudo'
		expect_status 125 deny $call 1 wakechain run --as-root -- true
		expect_match stderr 'cannot become the user who called sudo'
	done
	[ ! -e ran ] && [ ! -e wakechain.html ]
}

test_root_writes_no_cache_in_a_home_that_it_cannot_enter_as_the_user() {
	need_root
	mkdir home
	chown 54321 home
	export SUDO_UID=54321 SUDO_GID=54321 XDG_CACHE_HOME=$PWD/home/cache
	local call
	for call in setfsuid setfsgid; do
		cp "$(command -v sleep)" sleep
		expect_status 0 deny $call 1 wakechain record --as-root -- sh -c './sleep 0.2; rm sleep'
		expect_match stderr 'cannot keep a copy of .*/sleep'
	done
	expect_equal "$(ls -A home)" ''
}
