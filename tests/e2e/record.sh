# shellcheck shell=bash
# The main job on workloads with known answers: record, symbolize, collapse.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/record.sh"

test_a_chain_leads_through_a_pipe_a_futex_and_a_socket_to_a_timer() {
	need_bpf
	record -- "$WORKLOADS/relay" 25 20
	expect_match summary '^wakechain record: [0-9,]+ events, .* in wakechain.data, 0 lost, .*% of user stacks whole$'
	expect_equal "$(stat -c %a wakechain.data)" 600
	wakechain symbolize
	fold chain
	local hops=(
		'^client;_start;.*;main;ask_proxy;.*pipe_read;.*;--;.*;answer_client;run_proxy;main;.*;proxy'
		'_start;.*;run_proxy;ask_courier;.*futex.*;--;.*;answer_proxy;run_courier;.*;courier'
		'.*;run_courier;ask_backend;.*unix_stream.*;--;.*;answer_courier;run_backend;.*;backend'
		"_start;.*;run_backend;slow_lookup;.*;--;.*hrtimer_wakeup;.*;$TIMER"
	)
	# On a busy machine the backend may sleep while a thread before it still waits for a CPU.
	local slept explained delayed
	slept=$(total chain "^backend;.*slow_lookup.*$TIMER")
	explained=$(total chain "${hops[0]};--;${hops[1]};--;${hops[2]};--;${hops[3]}")
	grep -v ';backend;' chain >before_backend
	delayed=$(total before_backend '^client;(.*;)?\[runnable\] ')
	expect_that "$slept >= 0.95 * 500e6 && $explained > 0 && $explained <= $slept"
	expect_that "$explained + $delayed >= 0.95 * $slept"
	expect_clean_stacks chain
}

# Forks and execs, sampled so often that some samples land in our own programs and in page faults.
test_cpu_samples_show_no_tracer_and_are_whole() {
	need_bpf
	record -F 10000 -- sh -c "for run in \$(seq 100); do $WORKLOADS/relay 2 0; done"
	fold cpu --view cpu --thread relay --thread client --thread proxy --thread backend
	expect_match cpu ';bprm_execve;'
	expect_clean_stacks cpu
}

test_every_view_has_the_same_total_and_wall_time_is_the_threads_own() {
	need_bpf
	record -- "$WORKLOADS/churn" life 0 1000
	local view
	for view in chain wake offcpu wall; do fold "$view" --view "$view"; done
	expect_equal "$(total wake)" "$(total chain)"
	expect_equal "$(total offcpu)" "$(total chain)"
	# Its clock starts once it runs, and by then it has its name.
	expect_that "$(total wall '^mortal;') >= 0.98 * $(cat out) && $(total wall '^mortal;') <= 1.02 * $(cat out)"
	expect_that "$(total wall '^mortal;.*;live;.*\[running\]') >= 0.9 * $(total wall '^mortal;.*;\[running\]') && $(total wall ';live;.*\[running\]') > 0"
}

test_every_switch_that_the_kernel_counts_is_recorded() {
	need_bpf
	# Until a stack is remembered, each event carries its bytes: a megabyte a millisecond, here. The
	# ring holds those of the whole run, so none is given up however late the recorder gets a CPU.
	record -F 0 --ring-size 64M -- "$WORKLOADS/pingpong" 2000
	local switches counted_by_kernel
	switches=$(wakechain dump | grep -Ec ' switch .* prev=[0-9]+:(ping|pong|pingpong) ')
	counted_by_kernel=$(cut -d ' ' -f 3 out)
	expect_that "$switches >= $counted_by_kernel - 50 && $switches <= $counted_by_kernel + 50"
	expect_equal "$(counted lost_stacks) $(counted whole_user_stacks)" "0 $(counted user_stacks)"
	expect_equal "$(wakechain dump | grep -c ' sample ')" 0
	# Remembered stacks belong to their own event and thread.
	fold wake --view wake
	expect_that "$(total wake '^ping;.*;bounce;get_byte;.*pipe_read;.*;--;.*pipe_write;.*;put_byte;echo;.*;pong ') > 0"
	expect_no_match wake '^pong;[^-]*;bounce;|^ping;[^-]*;echo;|;get_byte;[^-]*pipe_write|;put_byte;[^-]*pipe_read'
}

# Two threads wait on a contended mutex, and the others sleep too.
is_deadlocked() {
	[ "$(cat "/proc/$1"/task/*/syscall | grep -Ec '^[0-9]+ [^ ]+ 0x80 0x2 ')" = 2 ] && is_asleep "$1"
}

test_threads_that_were_asleep_at_the_start_show_where() {
	need_bpf
	spawn "$WORKLOADS/planted" deadlock
	local pid=$!
	wait_until is_deadlocked "$pid"
	record -p "$pid" -d 0.3
	fold chain
	expect_that "$(total chain ';start_thread;.*pthread_mutex_lock;.*\[never woken\]') >= 2 * 0.3e9"
	expect_no_match chain '\[truncated\]'
	expect_no_match notes untraced
	expect_equal "$(wakechain dump | grep -Ec 'switch .* owner_tid=[1-9]')" 2
}

test_a_pid_brings_its_children_old_and_new_and_no_one_else() {
	need_bpf
	local name
	for name in elder junior stranger; do ln -s "$(command -v sleep)" "$name"; done
	mkfifo gate
	spawn bash -c './elder 100 & echo $! >elder.pid; read -r <gate; ./junior 0.05; : >done; wait'
	local parent=$!
	wait_until test -s elder.pid
	defer kill "$(cat elder.pid)"
	wait_until grep -q elder "/proc/$(cat elder.pid)/comm"
	start_recorder -p "$parent" --no-follow
	./stranger 0.01
	echo >gate
	wait_until test -e 'done'
	stop_recorder INT
	expect_equal "$(roles target)" "bash elder junior"
	fold chain
	expect_that "$(total chain "^junior;.*nanosleep.*$TIMER") >= 0.049e9"
}

test_a_cgroup_is_recorded_while_threads_are_in_it() {
	need_bpf
	local home group name
	home=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)$(sed -n 's/^0:://p' /proc/self/cgroup)
	group=$home/wakechain-record-$$
	{ [ -w "$home/cgroup.procs" ] && mkdir "$group"; } || skip "needs a cgroup v2 to write in"
	defer rmdir "$group"
	for name in before inside after; do ln -s "$(command -v sleep)" "$name"; done
	start_recorder --cgroup "$group"
	(
		./before 0.05
		echo 0 >"$group/cgroup.procs"
		./inside 0.05
		echo 0 >"$home/cgroup.procs"
		./after 0.05
	)
	stop_recorder TERM
	expect_equal "$(roles target)" "bash inside"
	fold chain
	expect_that "$(total chain "^inside;.*__libc_start_main;.*nanosleep.*$TIMER") >= 0.049e9"
}

test_exec_by_a_second_thread_goes_on_under_the_leaders_id() {
	need_bpf
	record -- "$WORKLOADS/churn" usurp 0 50
	fold offcpu --view offcpu --tid
	expect_that "$(total offcpu ';start_thread;take_over;.*nanosleep') >= 0.049e9"
	expect_that "$(total offcpu "^exe-$(cat out);_start;.*;nap;.*nanosleep") >= 0.049e9"
}

test_what_a_sleep_is_on_is_named() {
	need_bpf
	spawn "$WORKLOADS/outsider" serve "$PWD/socket" 40 >address
	local server=$!
	wait_until test -s address
	record -- sh -c "sleep 0.3 | cat; $WORKLOADS/outsider ask $PWD/socket 3"
	wakechain dump >text
	expect_match text 'object .*name=.?pipe:\[[0-9]+\]'
	expect_match text "object .*name=.unix $PWD/socket \(peer pid $server\)"

	wait_until is_asleep "$server"
	record -p "$server" -d 0.05
	wakechain dump >text
	expect_match text "object .*name=.unix listening on $PWD/socket"
}

test_a_duration_stops_recording_and_waits_for_the_command() {
	need_bpf
	expect_status 7 wakechain record -d 0.1 -- sh -c 'sleep 1; echo finished; exit 7'
	expect_equal "$(cat stdout)" finished
	fold wall --view wall
	expect_that "$(total wall '^sleep;') <= 0.8e9"
}

test_an_earlier_capture_is_kept_and_a_pipe_will_do() {
	need_bpf
	echo earlier >wakechain.data
	expect_status 1 wakechain record -p 4194305
	expect_match stderr 'no process has the id 4194305'
	expect_equal "$(cat wakechain.data)" earlier
	record -- true
	expect_equal "$(cat wakechain.data.old)" earlier
	spawn sleep 100
	wakechain record -p $! -d 0.1 -o - | wakechain collapse >chain
	expect_match chain '^sleep;.*nanosleep.*\[never woken\]'
}

test_mistakes_have_a_message_and_a_status() {
	local arguments
	for arguments in '' '--' '-a -p 1' '-p x' '-a -d soon' '-a -F 1e9' '-a --ring-size big' 'ls' '--frob' '-o - -- true'; do
		# shellcheck disable=SC2086 # each is a list of words
		expect_status 2 wakechain record $arguments
		expect_match stderr 'wakechain record'
	done
	need_bpf
	expect_status 127 wakechain record -- no-such-command
	expect_status 126 wakechain record -- /dev/null
	expect_status 125 wakechain record -o no/such/folder -- touch ran
	expect_match stderr 'no/such/folder'
	[ ! -e ran ] || fail "the command ran although recording failed"
}
