# shellcheck shell=bash
# What the tests of symbolize share.
source "$ROOT/tests/lib.sh"

SOURCES=$TESTDATA/names
# shellcheck disable=SC2034 # for the tests
NAMED=';main;outer_wait;inlined_wait;usleep;'

# build OUTPUT [FLAG...]: the C sleeper, with debug information and a build id.
build() {
	need gcc
	gcc -O2 -g -fno-optimize-sibling-calls -Wl,--build-id "$SOURCES/sleeper.c" -o "$@"
}

# split PROGRAM DEBUG-FILE: moves all symbols and debug information out.
split() {
	need objcopy strip
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

build_id() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

record() {
	need_bpf
	wakechain record --no-follow "$@" >recorded 2>&1 || fail "$(cat recorded)"
}

# name [OPTION...]: names a copy of the capture, and leaves the files lines and notes.
# shellcheck disable=SC2120 # the options are optional
name() {
	wakechain symbolize -o named.data "$@" 2>notes || fail "$(cat notes)"
	wakechain collapse named.data --view offcpu >lines 2>/dev/null
}

# expect_unnamed FILE: its frames are placeholders, and the C library's still have names.
expect_unnamed() {
	expect_no_match lines 'outer_wait'
	expect_match lines ";\[$1\+0x[0-9a-f]+\];usleep;"
}

need_namespaces() {
	need unshare mount
	need_bpf
	unshare --mount --pid --fork true || skip "needs mount and pid namespaces"
}
