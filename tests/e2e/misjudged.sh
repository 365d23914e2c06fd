# shellcheck shell=bash
# Waits whose call alone gives the wrong idea: cgroup limits, memory, rare calls, and idle threads.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

KITCHEN=$WORKLOADS/kitchen RARE=$WORKLOADS/rare_waits

first_cpu() { awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status; }

# make_cgroup V1_CONTROLLER V2_CONTROLLER: a cgroup below this test's own, as $group, of $version.
make_cgroup() {
	local home
	home=$(awk -v name="$1" '$3 == "cgroup" && $4 ~ "(^|,)" name "(,|$)" { print $2; exit }' /proc/mounts)
	if [ -n "$home" ]; then
		version=1 home+=$(awk -F : -v name="$1" '$2 ~ "(^|,)" name "(,|$)" { print $3 }' /proc/self/cgroup)
	else
		version=2 home=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)$(sed -n 's/^0:://p' /proc/self/cgroup)
		[ -z "${WAKECHAIN_GUEST:-}" ] || echo "+$2" >"$home/cgroup.subtree_control" || true
		grep -qsw "$2" "$home/cgroup.subtree_control" || skip "needs the $2 controller of cgroups"
	fi
	group=$home/limited-$BASHPID
	mkdir "$group" 2>/dev/null || skip "needs a cgroup to write in"
	defer wait_until rmdir "$group"
	# shellcheck disable=SC2016 # the inner shell expands these
	limited=(sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "$group")
}

# set_limit V1_FILE V1_VALUE V2_FILE V2_VALUE
set_limit() {
	[ "$version" = 1 ] || shift 2
	echo "$2" >"$group/$1" || skip "cannot set $1"
}

# Moves to a folder on a disk, whose numbers are then $disk.
use_disk() {
	if [ -n "${WAKECHAIN_GUEST:-}" ] && [ -b /dev/vda ]; then
		mkdir disk
		mkfs.ext4 -qF /dev/vda
		mount /dev/vda disk
		defer umount -l "$PWD/disk"
		cd disk
	fi
	disk=$(stat -c %Hd:%Ld .)
	[ -e "/sys/dev/block/$disk" ] || skip "needs a folder on a disk"
	[ ! -e "/sys/dev/block/$disk/partition" ] || disk=$(cat "/sys/dev/block/$disk/../dev")
}

test_a_cpu_quota_is_named_and_the_bystander_is_not() {
	prepare_alone
	need taskset
	make_cgroup cpu cpu
	set_limit cpu.cfs_quota_us 10000 cpu.max '10000 100000'
	local pinned=(taskset -c "$(first_cpu)")
	start_ready "${pinned[@]}" chrt --idle 0 "$KITCHEN" spin bystander
	start_ready "${pinned[@]}" "${limited[@]}" "$KITCHEN" spin server
	explain -p $! -d 1
	expect_summary "^server .* was throttled by the CPU quota of cgroup [^ ]*/${group##*/} \(10.0 ms in every 100 ms\)"
	expect_no_match summary bystander
	expect_json '.causes[0] | .kind == "runqueue" and .reason == "cpu_throttled" and .ns > 0.5e9 and
		.limit.quota_ns == 10e6 and .limit.period_ns == 100e6'
	wakechain collapse >chain
	expect_that "$(total chain '^server;\[throttled\];\[runnable\] ') > 500000"
}

test_an_io_limit_is_named() {
	prepare
	make_cgroup blkio io
	use_disk
	set_limit blkio.throttle.write_bps_device "$disk 1000000" io.max "$disk wbps=1000000"
	explain -- "${limited[@]}" dd if=/dev/zero of=file bs=64k count=16 oflag=direct
	expect_summary "^dd .* was throttled by the I/O limit of cgroup .*/${group##*/} \(1.00 MB written a second\)"
	expect_json '.causes[0] | .reason == "io_throttled" and .limit.write_bytes == 1e6'
}

test_a_wait_for_a_cpu_is_divided_over_all_who_had_it() {
	prepare_alone
	need taskset
	local name pinned=(taskset -c "$(first_cpu)")
	for name in alpha beta gamma victim; do start_ready "${pinned[@]}" "$KITCHEN" spin $name; done
	explain -p $! -d 1
	# shellcheck disable=SC2016 # jq expands it
	expect_json '.causes[0] | .kind == "runqueue" and .reason == null and .ns as $all |
		[.cpu_holders[] | select(.ns > $all / 5).name] | sort == ["alpha", "beta", "gamma"]'
}

test_a_major_fault_is_told_from_other_waits_for_the_disk() {
	prepare
	use_disk
	head -c 4M /dev/urandom >pages
	sync pages
	explain -- "${urgent[@]}" "$RARE" fault pages
	wakechain explain --json --waits >answer.json
	expect_json '.causes | any(.reason == "major_fault" and (.text | test("a major fault.* under touch_pages")))'
}

test_reclaim_is_told() {
	prepare
	make_cgroup memory memory
	use_disk
	set_limit memory.limit_in_bytes 8M memory.max 8M
	truncate -s 200M hollow
	explain -F 999 -- "${limited[@]}" dd if=hollow of=/dev/null bs=64k
	expect_json '.causes | any(.reason == "reclaim" and (.text | test("reclaim")))'
}

# Only there may the limits on dirty pages be changed. A real-time task would get higher ones.
test_writeback_throttling_is_told() {
	need_guest
	prepare_alone
	use_disk
	echo 40000 >/proc/sys/vm/dirty_bytes
	defer sysctl -q vm.dirty_ratio=20
	explain -- dd if=/dev/zero of=file bs=64k count=50
	expect_json '.causes | any(.reason == "writeback_throttled")'
}

test_a_dns_lookup_is_told() {
	prepare
	need unshare ip
	printf 'nameserver 127.0.0.1\noptions timeout:1 attempts:1\n' >resolv.conf
	echo 'hosts: dns' >nsswitch.conf
	# shellcheck disable=SC2016 # the inner shell expands it
	explain -- unshare -mn sh -c 'ip link set lo up && mount --bind resolv.conf /etc/resolv.conf &&
		mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$0" dns' "$RARE"
	expect_summary 'waiting for a DNS lookup in .* under find_database'
	expect_json '.causes[0].reason == "dns"'
}

test_rare_waits_have_words() {
	prepare
	local mode words
	while read -r mode words; do
		explain -- "${urgent[@]}" "$RARE" "$mode"
		expect_json '.causes[0] | .kind == "timer" and (.stack | index("dawdle"))'
		wakechain explain --json --waits --keep-idle >answer.json
		expect_json ".waits | any(.for == \"$words\" and .ns > 150e6)"
	done <<'END'
msgrcv a message from a queue
mq a message from a queue
splice data from a pipe
vfork a child process to start
fifo the other end of a FIFO to be opened
terminal room in a terminal
connect a connection to be accepted
END
	expect_json '.waits | any(.reason == "connect")'
}

test_a_client_with_an_unconnected_udp_socket_is_not_idle() {
	prepare
	explain -- "${urgent[@]}" "$RARE" udp
	wakechain explain --json --waits >answer.json
	expect_json '.waits | any((.stack | index("ask_by_udp")) and .for == "data from a socket" and .ns > 150e6)'
}

test_a_poller_that_idles_in_io_getevents_is_idle() {
	prepare
	start_ready "$RARE" reaper
	explain -p $! -d 0.4
	expect_json '.answer.kind == "idle" and .idle_ns > 0.9 * .duration_ns'
}

test_a_threads_name_changes_no_finding() {
	prepare
	local name
	for name in liverpool london; do
		start_ready "$KITCHEN" reader $name
		explain -p $! -d 0.4
		jq -c '[.answer.kind, (.idle_ns / .duration_ns | round)]' answer.json >$name
	done
	diff liverpool london
}
