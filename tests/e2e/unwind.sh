# shellcheck shell=bash
# The unwinder against the true calls, at every instruction of a program. Needs no privileges.
source "$ROOT/tests/lib.sh"

# expect_right_at_every_step COMPILER [FLAG...]
expect_right_at_every_step() {
	need "$1"
	"$@" -O2 -pthread "$TESTDATA/workloads/libc_tour.c" -o tour
	local status=0 whole cut_short wrong
	"$BUILD/tests/unwind-steps" ./tour >counts || status=$?
	[ "$status" != 77 ] || skip "needs x86-64 and ptrace"
	expect_equal "$status" 0
	read -r whole cut_short wrong <counts
	expect_equal "$wrong" 0
	expect_that "$whole > 10000 && $cut_short <= $whole / 1000"
}

test_every_instruction_of_a_dynamic_program_and_its_loader() {
	expect_right_at_every_step cc
}

test_every_instruction_of_a_musl_program_and_its_loader() {
	expect_right_at_every_step musl-gcc
}

test_every_instruction_of_a_stripped_musl_program_without_tables() {
	expect_right_at_every_step musl-gcc -static -s -fno-asynchronous-unwind-tables
}
