#!/usr/bin/env bash
# How fast the text of ftrace, bpftrace and bcc is read. Each is a small file many times over.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
MEGABYTES=${MEGABYTES:-200}

# Each copy of a trace comes ten seconds after the last.
repeat() {
	gzip -dcf "$TESTDATA/tools/$1" | awk -v bytes=$((MEGABYTES * 1000000)) '
		{ head[NR] = $0; tail[NR] = "" }
		match($0, / [0-9]\.[0-9]+: /) { head[NR] = substr($0, 1, RSTART); tail[NR] = substr($0, RSTART + 1) }
		{ size += length + 1 }
		END {
			for (copy = 1; copy * size <= bytes; copy++)
				for (i = 1; i <= NR; i++) print head[i] (tail[i] == "" ? "" : copy tail[i])
		}'
}

table "collapse on $MEGABYTES MB"
for file in ftrace.txt.gz ftrace-stacks.txt.gz trace-cmd.txt.gz bpftrace.txt bcc.txt; do
	repeat $file >in.txt
	contender read wakechain collapse in.txt
	race
	expect_no_match read.err unreadable
	expect_match read.out 'backend;|nanosleep'
	row "MB/s of ${file%%.*}" "$(ratio "$(stat -c %s in.txt) / 1e6" "$(wall read)")" '>=' 200
done
