# shellcheck shell=bash
# What the tests of funclatency share. Source it after tests/live.sh.

# Probes go into a file, whoever runs it, so each test has copies of its own.
need_uprobes() {
	need_bpf
	need jq
	[ -d /sys/bus/event_source/devices/uprobe ] || skip "needs uprobes"
	cp "$WORKLOADS/calls" "$WORKLOADS/unwinds" .
}

# Makes ./libc.so.6 a copy of the C library, and has programs use it from now on.
own_libc() {
	cp "$(awk '/\/libc\.so/ { print $NF; exit }' /proc/self/maps)" libc.so.6
	export LD_LIBRARY_PATH=$PWD
}

# build NAME FLAG...: compiles the C on standard input.
build() {
	need cc
	cc -O1 -fno-inline -x c - -x none -o "$@"
}

# These read ./out, as written with --json.
count_of() { lines histogram "map(select(.function == \"$1\").count) | add"; }
calls() { lines histogram 'map(.count) | add // 0'; }
not_timed() { lines end '.[].lost'; }
by_exits() { lines start '.[].by_exits'; }
