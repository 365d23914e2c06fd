# shellcheck shell=bash
# What kernels differ in: the programs that they skip, their sleep states, and their newer calls.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/record.sh"

test_no_child_is_missed_however_often_our_programs_are_preempted() {
	need_bpf
	local children=160
	record -F 0 -- "$WORKLOADS/brood" "$children"
	# Only a child whose birth and exec were both seen has this name and this stack.
	fold offcpu --view offcpu --tid
	local seen
	seen=$(grep -E '^chick-[0-9]+;(.*;)?main;peep;' offcpu | cut -d ';' -f 1 | sort -u | wc -l)
	# Only a real-time kernel can leave no way to make up for a skipped birth, and that is a loss.
	if is_real_time; then
		expect_that "$seen + $(counted lost_events) >= $children"
	else
		expect_equal "$seen" "$children"
	fi
}

test_the_live_tools_miss_no_child_either() {
	need_bpf
	local children=160
	cp "$WORKLOADS/brood" .
	wakechain funclatency --json ./brood:peep -- ./brood "$children" >stdout
	expect_equal "$(grep -Eo '"count":[0-9]+' stdout | head -n 1)" "\"count\":$children"
}

# objects KIND: the names of the capture's objects of that kind, in order.
objects() { wakechain dump | sed -n "s/^object .*kind=$1 name=//p" | tr -d "'" | sort; }

# record_both_ways CHECK ARG...: CHECK must hold for a wait of waits_on that begins during a
# recording, and for one that had begun before. What the program printed is in ./out.
record_both_ways() {
	local status=0
	sleep 1 | "$WORKLOADS/waits_on" "${@:2}" >/dev/null || status=$?
	[ "$status" != 77 ] || skip "this kernel has no $2"
	record -- sh -c "sleep 1 | $WORKLOADS/waits_on ${*:2}"
	"$1"
	rm -f gate && mkfifo gate
	"$WORKLOADS/waits_on" "${@:2}" <>gate >printed &
	local pid=$!
	defer end_job "$pid"
	wait_until test -s printed
	wait_until is_asleep "$pid"
	record -p "$pid" -d 0.05
	mv printed out
	"$1"
}

names_each_descriptor() { expect_equal "$(objects other)" "$(sort out)"; }

test_each_timerfd_and_eventfd_is_an_object_of_its_own() {
	need_bpf
	record_both_ways names_each_descriptor descriptors 2
}

names_the_futexes() {
	local name
	name=$(awk 'NR <= 4 { printf "%s%s", (NR > 1 ? " or " : ""), $0 }
		END { if (NR > 4) printf " or %d more", NR - 4 }' out)
	objects futex >futexes
	expect_match futexes "^$name\$"
}

test_a_wait_in_futex_wait_has_its_address() {
	need_bpf
	record_both_ways names_the_futexes futex_wait 1
}

test_a_wait_in_futex_waitv_has_its_addresses() {
	need_bpf
	record_both_ways names_the_futexes futex_waitv 1
	record_both_ways names_the_futexes futex_waitv 6
}

test_a_frozen_thread_is_in_state_d() {
	need_guest
	mkdir freezer
	mount -t cgroup -o freezer none freezer || skip "this kernel has no freezer of cgroup v1"
	defer umount freezer
	mkdir freezer/group
	defer rmdir freezer/group
	spawn sh -c 'while :; do :; done'
	local pid=$!
	echo "$pid" >freezer/group/tasks
	defer eval "echo THAWED >freezer/group/freezer.state; echo $pid >freezer/tasks"
	start_recorder -p "$pid"
	echo FROZEN >freezer/group/freezer.state
	wait_until grep -q FROZEN freezer/group/freezer.state
	stop_recorder INT
	fold frozen --view offcpu --state D
	expect_match frozen '^sh;.*refrigerator'
	record -p "$pid" -d 0.1
	fold frozen --view offcpu --state D
	expect_match frozen '^sh;.*refrigerator'
}

test_a_wait_for_a_real_time_kernels_spinlock_is_in_state_d() {
	need_bpf
	is_real_time || skip "needs a real-time kernel: make test-kernels"
	record -F 0 -- "$WORKLOADS/churn" threads 64 3000
	fold all --view offcpu --state SD
	fold interruptible --view offcpu --state S
	expect_match all schedule_rtlock
	expect_no_match interruptible schedule_rtlock
}
