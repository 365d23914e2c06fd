# shellcheck shell=bash
# What the tests and benchmarks of the recorder share. Source it after tests/lib.sh.

is_real_time() { uname -v | grep -q PREEMPT_RT; }

# What a timer's wake stack leads to. A real-time kernel runs timers in threads of its own.
export TIMER='\[irq:timer\]'
! is_real_time || TIMER='(\[irq:timer\]|ktimers/)'

# record ARG...: the command's output goes to ./out, and the closing line to ./summary.
record() {
	wakechain record "$@" >out 2>summary || fail "record $*: status $?: $(cat summary)"
	expect_no_match summary 'failed its check'
}

# fold FILE ARG...: the capture's folded lines, in nanoseconds. Notes go to ./notes.
fold() { wakechain collapse wakechain.data --unit ns "${@:2}" >"$1" 2>notes || fail "$(cat notes)"; }

is_recording() {
	kill -0 "$recorder" 2>/dev/null || fail "it did not start: $(cat summary)"
	grep -qs 'Ctrl-C ends it' summary
}

# start_recorder ARG...: for a target that is no command. Returns once it records, as $recorder.
start_recorder() {
	rm -f summary
	wakechain record "$@" 2>summary &
	recorder=$!
	defer end_job "$recorder"
	wait_until is_recording
}

# stop_recorder SIGNAL
stop_recorder() {
	kill "-$1" "$recorder"
	wait "$recorder" || fail "status $?: $(cat summary)"
}

# counted FIELD [CAPTURE]: a total from the capture's last record, as `counted lost_events`.
counted() { wakechain dump "${2:-wakechain.data}" | tail -n 1 | grep -Eo " $1=[0-9]+" | cut -d = -f 2; }

# roles ROLE: the names of the capture's threads that ever had that role.
roles() { wakechain dump wakechain.data | sed -n "s/.* thread .* name=[0-9]*:\(.*\) role=$1 .*/\1/p" | sort -u | xargs; }

# expect_clean_stacks FILE: folded lines, with or without CPU samples, show no tracer and no cut stack.
# The one exception is a sample that finds the kernel copying a page of the stack after a fork: for
# that instant the page is not mapped.
expect_clean_stacks() {
	expect_no_match "$1" ';(__)?bpf_(trace|ringbuf)_|;bpf_prog_|__traceiter_|\[unknown\];'
	grep -Ev '\[truncated\];[^-]*;do_wp_page;[^-]*\[running\] ' "$1" >"$1.mapped"
	expect_no_match "$1.mapped" '\[truncated\]'
}

is_asleep() { ! grep -qs '^State:.[^S]' "/proc/$1"/task/*/status; }

# start_postgres: a server for this test alone, in $PG. Its pid is $postmaster.
start_postgres() {
	compgen -G '/usr/lib/postgresql/*/bin/pgbench' >/dev/null || skip "needs PostgreSQL"
	PG=$PWD/pg
	defer "$TESTDATA/workloads/pg.sh" stop "$PG"
	postmaster=$("$TESTDATA/workloads/pg.sh" start "$PG")
	export PG postmaster
}
