# shellcheck shell=bash
source "$ROOT/tests/lib.sh"

test_every_program_uses_under_half_of_the_verifiers_limit() {
	need_bpf
	need_linux 6.1
	# The recorder has two builds, and a kernel is given only one of them.
	local object objects=() unused=record.bpf.o
	! linux_is_at_least 6.2 || unused=record_older.bpf.o
	for object in "$BUILD"/obj/bpf/*.bpf.o; do
		[ "${object##*/}" = "$unused" ] || objects+=("$object")
	done
	"$BUILD/tests/verifier-budget" "${objects[@]}" >stdout 2>stderr ||
		fail "$(grep -v '^fits' stdout; tail -n 20 stderr)"
	expect_match stdout '^fits +[0-9]+ .* on_switch$'
}
