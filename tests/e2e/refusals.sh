# shellcheck shell=bash
# Kernels on which tracing cannot work: every tool and the doctor must name the real cause.
source "$ROOT/tests/lib.sh"

# all_say REGEX VERB...
all_say() {
	local verb
	for verb in "${@:2}"; do
		# shellcheck disable=SC2086 # a verb and its arguments
		expect_status 125 wakechain $verb -- touch ran
		expect_match stderr "$1"
		[ ! -e ran ] || fail "$verb ran the command"
	done
	wakechain doctor >stdout
	expect_match stdout '^  record +does not work'
	tr -s ' \n' ' ' <stdout >one_line
	expect_match one_line "$1"
}

test_a_kernel_that_is_too_old_is_named_and_left_alone() {
	if [ -z "${WAKECHAIN_GUEST:-}" ] || linux_is_at_least 5.15; then
		skip "needs an old kernel: make test-kernels KERNELS=5.10"
	fi
	all_say 'too old.*boot Linux 5.15 or later' record offcputime runqslower 'funclatency c:getpid'
	expect_no_match stdout CONFIG_
	expect_no_warning_in_the_kernels_log
}

test_no_tool_has_made_the_kernel_warn() {
	need_guest
	expect_no_warning_in_the_kernels_log
}

expect_no_warning_in_the_kernels_log() {
	dmesg >log
	expect_no_match log 'WARNING: .*(bpf|trace|events)/|BUG: |soft lockup'
}

# Lockdown lasts until the next boot, so this must be a guest's last test.
test_lockdown_is_named_although_securityfs_is_not_mounted() {
	need_guest
	mkdir security
	mount -t securityfs none security || skip "this kernel has no securityfs"
	echo confidentiality >security/lockdown || true
	local mode
	mode=$(cat security/lockdown 2>&1) || true
	umount security
	[[ $mode == *'[confidentiality]'* ]] || skip "this kernel has no lockdown"
	all_say 'locked down.*lockdown=integrity' record runqslower
}
