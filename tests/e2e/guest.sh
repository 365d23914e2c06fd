# shellcheck shell=bash
# Recordings that see or change the whole machine, and so are made only in a guest.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/record.sh"

test_the_whole_machine_is_recorded_but_not_the_recorder() {
	need_guest
	start_recorder -a
	"$WORKLOADS/relay" 5 50
	stop_recorder INT
	fold chain
	expect_that "$(total chain "^client;_start;.*;slow_lookup;.*$TIMER") >= 0.2e9"
	expect_match chain '^kthreadd;(.*;)?kthreadd;.*\[never woken\]'
	expect_no_match chain '^(wakechain-(recor|stack)|swapper)'
}

test_a_single_fsync_leads_into_jbd2_and_the_disk() {
	need_guest
	need mkfs.ext4
	mkfs.ext4 -qF -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda 64M
	mkdir disk
	mount /dev/vda disk
	defer umount disk
	local try to_the_disk='^sync;.*;fsync;.*jbd2_log_wait_commit;.*;jbd2/vda-8;--;.*jbd2_journal_commit_transaction;(.*;)?--;.*;blk_.*(\[irq:block\]|;irq/)'
	# An emulated disk can be done before jbd2 has gone to sleep for it.
	for try in 1 2 3; do
		record -- "$WORKLOADS/outsider" sync disk/file$try 8
		fold chain
		! grep -Eq "$to_the_disk" chain || break
	done
	expect_match chain "$to_the_disk"
	wakechain dump >text
	expect_match text "object .*$PWD/disk/file"
}

test_cpus_go_offline_and_come_back() {
	need_guest
	need taskset
	local online=/sys/devices/system/cpu/cpu1/online
	[ -w "$online" ] || skip "this kernel cannot take a CPU offline"
	defer eval "echo 1 >$online"
	echo 0 >"$online"
	record -- bash -c "for turn in 1 2; do
		echo 1 >$online; sleep 1; taskset -c 1 $WORKLOADS/relay 4 50; echo 0 >$online
	done"
	expect_equal "$(counted lost_events)" 0
	fold chain
	expect_that "$(total chain "^client;_start;.*;slow_lookup;.*$TIMER") >= 0.3e9"
	expect_no_match chain '^(client|proxy|backend);\[truncated\]'
}
