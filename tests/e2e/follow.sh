# shellcheck shell=bash
# Who is named as a waker: outsiders are followed, and bystanders never blamed.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/record.sh"

start_server() {
	spawn "$WORKLOADS/outsider" serve "$@" >address
	wait_until test -s address
}

test_loopback_tcp_leads_into_the_server_that_sent() {
	need_bpf
	start_server tcp 20
	record -- "$WORKLOADS/outsider" ask "$(cat address)" 10
	fold chain
	local sent='^ask;.*;--;.*net_rx_action;.*;send_answer;serve;.*;serve;--;'
	# Linux 6.1 leaves a packet to ksoftirqd if that is awake, which then is the waker. And a client
	# that its own request has preempted is not yet waiting for the answer.
	local awaited
	awaited="(200e6 - $(total chain '^ask;.*;net_rx_action;[^-]*;run_ksoftirqd;') - $(total chain '^ask;\[runnable\]'))"
	expect_that "$(total chain "$sent.*nanosleep.*$TIMER") >= 0.85 * $awaited"
	expect_that "$(total chain "${sent}_start;.*;think_it_over;.*$TIMER") >= 0.85 * $awaited - 20e6"
	expect_that "$(total chain "${sent}_start;.*;think_it_over;.*$TIMER") >= 60e6"
	expect_no_match chain '^serve;|\[irq:net\]'
}

test_the_first_stall_behind_an_outsider_is_explained() {
	need_bpf
	# Nothing tells who will open a FIFO, so the outsider is not followed until it has.
	mkfifo gate fifo
	exec 7<>gate
	spawn bash -c "exec $WORKLOADS/outsider open_late fifo 300 <gate >ready"
	wait_until test -s ready
	wakechain record -- "$WORKLOADS/outsider" meet fifo >gate
	fold chain
	expect_that "$(total chain "^meet;.*fifo_open.*;--;.*;open_late;main;.*;open_late;--;\[truncated\];.*nanosleep;.*$TIMER") >= 0.25e9"
}

test_without_following_an_outsider_is_only_named() {
	need_bpf
	start_server "$PWD/socket" 20
	record --no-follow -- "$WORKLOADS/outsider" ask "$(cat address)" 5
	expect_equal "$(roles followed)" ""
	fold chain
	expect_that "$(total chain '^ask;.*unix_stream_sendmsg;.*;serve;--;\[untraced\]') >= 0.075e9"
	expect_no_match chain send_answer
}

test_a_timer_is_never_blamed_on_the_thread_that_it_interrupts() {
	need_bpf
	need taskset
	ln -s "$(command -v bash)" bystander
	spawn taskset -c 0 ./bystander -c 'while :; do :; done'
	record -- taskset -c 0 "$WORKLOADS/relay" 10 10
	fold wake --view wake
	expect_that "$(total wake "^backend;.*slow_lookup.*hrtimer_wakeup;.*$TIMER") >= 0.09e9"
	expect_no_match wake ';bystander '
	[[ " $(roles followed) " != *" bystander "* ]] || fail "the bystander was followed"
}

test_postgres_waits_on_row_locks_that_lead_to_fdatasync() {
	need_bpf
	start_postgres
	spawn "$TESTDATA/workloads/pg.sh" bench "$PG" 60 >/dev/null
	sleep 0.5
	record -p "$postmaster" -d 1.5
	expect_equal "$(counted lost_events)" 0
	fold chain --match LockAcquire
	expect_that "$(total chain '^postgres;_start;') >= 0.99 * $(total chain) && $(total chain) > 1e9"
	expect_match chain '^postgres;.*XactLockTableWait;.*;postgres;--;.*;XLogFlush;.*fdatasync;'
	# Only a backend ends a wait for a lock, or its deadlock timer.
	fold wake --view wake --match LockAcquire
	expect_equal "$(total wake ';--;.*[^]] [0-9]+$')" "$(total wake ';postgres [0-9]+$')"
	fold all
	expect_no_match all ';asm_(sysvec_[a-z_]*|common_interrupt);[^[]*;--;[^;]*;(_start|\[running\])'
}

test_pgbench_leads_into_the_server() {
	need_bpf
	start_postgres
	record -- "$TESTDATA/workloads/pg.sh" bench "$PG" 1
	fold chain --thread pgbench
	expect_that "$(total chain ';postgres;--;_start;.*;PostgresMain;') >= 0.2 * $(total chain)"
	expect_no_match chain '^postgres'
}
