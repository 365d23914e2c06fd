# shellcheck shell=bash
source "$ROOT/tests/lib.sh"

# agrees VERB MODE ARG...: the verb runs exactly if the doctor says that it works.
agrees() {
	local works=true
	wakechain "$1" "${@:3}" -- true >stdout 2>stderr || works=false
	expect_equal "$1 $2 $(jq ".verbs[] | select(.verb == \"$1\" and (.mode // \"\") == \"$2\").works" doctor.json)" \
		"$1 $2 $works"
}

test_says_what_really_works() {
	need jq
	wakechain doctor --json >doctor.json
	expect_equal "$(jq .version doctor.json)" 1
	cp "$WORKLOADS/calls" .
	agrees runqslower ''
	agrees funclatency 'user functions' ./calls:empty
	agrees funclatency 'kernel functions' hrtimer_nanosleep
	agrees criticalstat -i -i
	agrees criticalstat -p -p
	expect_equal "$(jq '.checks | map(has("fix") == (.state == "failed")) | all' doctor.json)" true
}

test_names_the_fix_for_missing_privileges() {
	local drop=()
	if [ "$(id -u)" = 0 ]; then
		need setpriv
		drop=(setpriv --bounding-set=-all)
	fi
	expect_status 0 "${drop[@]}" wakechain doctor
	expect_match stdout '^  record +does not work: needs privileges'
	expect_match stdout 'run it with sudo'
	expect_match stdout 'all other verbs +work'
}

test_names_the_fix_for_missing_btf() {
	need_bpf
	unshare --mount true || skip "needs mount namespaces"
	unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && wakechain doctor >stdout &&
		! wakechain runqslower -- true 2>stderr'
	expect_match stdout '^  runqslower +does not work: needs BTF'
	expect_match stdout CONFIG_DEBUG_INFO_BTF=y
	expect_match stderr CONFIG_DEBUG_INFO_BTF=y
}

test_names_the_sysctl_that_hides_kernel_addresses() {
	need_guest
	defer busybox sysctl -qw "kernel.kptr_restrict=$(cat /proc/sys/kernel/kptr_restrict)"
	busybox sysctl -qw kernel.kptr_restrict=2
	wakechain doctor >stdout
	expect_match stdout '^  record +works, but without kernel names'
	expect_match stdout 'sysctl kernel.kptr_restrict=1'
}
