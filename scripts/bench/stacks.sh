#!/usr/bin/env bash
# The share of sleep time with a whole user stack, and of frames with a name, beside perf's.
# Each tool records only the workload's own processes. PYTHON names the interpreter.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
need_bpf

PG=$TESTDATA/workloads/pg.sh
PERF=(perf --buildid-dir "$PWD/build-ids")
# perf does not say whether a stack is whole. Any of these frames will do.
ENTRIES='^(_start|_dl_start|_dl_init|__libc_start_|start_thread|(__GI_)?_*clone3?$|runtime[.](goexit|mstart|mcall|rt0_go))'
tools=(wakechain)
if peer perf; then tools+=('perf -g' 'perf --call-graph dwarf'); fi

# Both recorders take TARGET as `-- COMMAND...` or `-p PIDS SECONDS`, and leave `data`, and in
# `sleeps` lines of: nanoseconds, whether whole, user frames, named ones.
record_ours() {
	[ "$1" = -- ] || set -- -p "$2" -d "$3"
	wakechain record -F 0 --no-follow -o data "$@" >/dev/null
	wakechain symbolize --no-inline data -o named
	wakechain collapse named --view offcpu -U --state S --state D --unit ns | awk -F';' '{
		ns = $0; sub(/.* /, "", ns)
		whole = $2 !~ /^\[truncated\]/
		frames = named = 0
		for (i = 3 - whole; i <= NF; i++) { frames++; named += $i !~ /^\[/ }
		if (NF > 1 && $2 !~ /^\[not started\]/) print ns, whole, frames, named
	}' >sleeps
}

record_perf() {
	local method=$1
	shift
	[ "$1" = -- ] || set -- -p "$2" -- sleep "$3"
	"${PERF[@]}" record -q -e context-switches -c 1 --switch-events -m 32M \
		--call-graph "$method" -o data "$@" >/dev/null
	"${PERF[@]}" script -i data --ns --no-inline --show-switch-events -F tid,time,ip,sym |
		awk -v entries="$ENTRIES" '
		/^\t/ {
			if ($1 ~ /^ffff/ && length($1) == 16) next
			frames[tid]++; named[tid] += $2 != "[unknown]"; whole[tid] = whole[tid] || $2 ~ entries
			next
		}
		/PERF_RECORD_SWITCH OUT/ { since[$1] = /preempt/ ? 0 : $2 + 0; next }
		/PERF_RECORD_SWITCH IN/ {
			if (since[$1]) printf "%.0f %d %d %d\n", ($2 - since[$1]) * 1e9, whole[$1], frames[$1], named[$1]
			since[$1] = whole[$1] = frames[$1] = named[$1] = 0
			next
		}
		NF { tid = $1; whole[tid] = frames[tid] = named[tid] = 0 }' >sleeps
}

# compare TITLE WORKLOAD: WORKLOAD is a function that calls its arguments with a target.
compare() {
	local tool whole named
	table "$1"
	for tool in "${tools[@]}"; do
		case $tool in
		wakechain) "$2" record_ours ;;
		*-g) "$2" record_perf fp ;;
		*) "$2" record_perf dwarf ;;
		esac 2>errors >/dev/null
		[ -s sleeps ] || fail "$tool recorded no sleeps: $(tail -n 5 errors)"
		read -r whole named < <(awk '{ all += $1; whole += $1 * $2; frames += $1 * $3; named += $1 * $4 }
			END { print 100 * whole / all, frames ? 100 * named / frames : 0 }' sleeps)
		if [ "$tool" = wakechain ]; then
			row "$tool: % of sleep time with a whole stack" "$whole" '>=' 99
		else
			row "$tool: % of sleep time with a whole stack" "$whole"
		fi
		row "$tool: % of frames named" "$named"
		row "$tool: MB recorded" "$(calc "$(stat -c %s data) / 1e6")"
		[ ! -e pid ] || rm "/tmp/perf-$(<pid).map"
		rm -f data sleeps pid
	done
}

postgres() {
	local pids
	pids=$(head -n 1 pg/data/postmaster.pid)
	pids+=,$(pgrep -d, -P "$pids")
	(sleep 1 && "$PG" bench pg 2) &
	"$@" -p "$pids" 4
	wait $!
}

build() {
	rm -rf objects
	"$@" -- env -u MAKEFLAGS make -j4 -C "$ROOT" BUILD="$PWD/objects" CFLAGS=-O1 "$PWD/objects/obj/libbase.a"
}

# Notes the pid, so that the runtime's map of JIT names can be removed.
# shellcheck disable=SC2016
JIT=(sh -c 'echo $$ >pid; exec "$@"' sh)

python() { "$@" -- "${JIT[@]}" "$python_path" -X perf "$TESTDATA/stacks/sleepers.py" 300; }
node_js() { "$@" -- "${JIT[@]}" node --perf-basic-prof "$TESTDATA/stacks/sleepers.js" 300; }
go_program() { "$@" -- ./sleepers 300; }
jvm() {
	"$@" -- "${JIT[@]}" java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit Sleepers 500
}

if "$PG" start pg >/dev/null 2>&1; then
	defer "$PG" stop pg
	compare 'Stacks: PostgreSQL' postgres
	"$PG" stop pg
else
	note 'PostgreSQL does not start: its rows are left out'
fi
compare 'Stacks: make -j4' build
if python_path=$(python_with_perf); then
	compare 'Stacks: Python with -X perf' python
else
	note 'no Python is 3.12 or later: its rows are left out'
fi
if peer node; then compare 'Stacks: Node with --perf-basic-prof' node_js; fi
if peer javac; then
	javac -d . "$TESTDATA/stacks/Sleepers.java"
	compare 'Stacks: Java with -XX:+PreserveFramePointer' jvm
fi
if peer go; then
	GOCACHE=$BUILD/go-cache CGO_ENABLED=0 go build -o sleepers "$TESTDATA/stacks/sleepers.go"
	compare 'Stacks: Go' go_program
fi
