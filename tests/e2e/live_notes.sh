# shellcheck shell=bash
# The live tools say, in one line, why frames have no names and what to do about it.
source "$ROOT/tests/symbolize_lib.sh"

test_a_stripped_program_is_named_once_with_the_fix() {
	need_bpf
	build bare -s
	build whole
	local tool
	for tool in 'offcputime -f' 'offwaketime -f' 'offcputime -f --interval 0.05'; do
		# shellcheck disable=SC2086 # several words
		expect_status 0 wakechain $tool -- ./bare 100
		expect_match stdout '\[bare\+0x'
		expect_no_match stdout stripped
		expect_equal "$(grep -c 'stripped files: .*dbgsym' stderr)" 1
		expect_match stderr "stripped files: $PWD/bare"
	done
	expect_status 0 wakechain offcputime -f -- ./whole
	expect_no_match stderr whole
	expect_status 0 wakechain offcputime -K -- ./bare
	expect_no_match stderr .
}

test_hidden_kernel_names_are_explained_once() {
	[ "$EUID" = 0 ] || skip "needs root"
	need_bpf
	need setpriv
	local few=(setpriv '--bounding-set=-all,+bpf,+perfmon') tool
	"${few[@]}" grep -qm 1 '^0* T _stext' /proc/kallsyms || skip "kernel addresses are shown to all"
	for tool in offcputime offwaketime wakeuptime; do
		expect_status 0 "${few[@]}" wakechain $tool -f -- sleep 0.05
		expect_equal "$(grep -c 'kernel addresses are hidden.*CAP_SYSLOG' stderr)" 1
	done
	expect_status 0 "${few[@]}" wakechain offcputime -U -- sleep 0.05
	expect_no_match stderr kernel
}
