# shellcheck shell=bash
# watch: what makes it save, what a save holds, and what must not stop it.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/record.sh"
source "$ROOT/tests/watch.sh"

open_for_business() {
	prepare
	wakechain doctor --json | jq -e '.checks[] | select(.check == "sockets").state == "passed"' >/dev/null ||
		skip "needs Linux 6.3, or fentry"
	open_bakery "${urgent[@]}" "$@"
	spawn "${urgent[@]}" "$WORKLOADS/bakery" visit bakery.sock 3 10000
}

expect_says() { says "$@" || fail "no /$2/ in: $(cat log "$(nth_save "$1").txt")"; }

test_each_stall_gets_one_save_that_names_its_cause() {
	open_for_business
	# shellcheck disable=SC2016 # the hook's shell expands it
	start_watcher -p "$bakery" --keep 4 --slower-than 400ms -o 'odd; $(name)' --exec 'printf "<%s>\n" >>calls'
	local chore count=0
	for chore in nap deliver; do
		order $chore 500
		wait_until logged $((++count)) ': saved '
		expect_says $count "${CHORE_WORDS[$chore]}"
		expect_match "$(nth_save $count).txt" '^Saved for 3 requests of up to [0-9]+ ms'
		expect_match "$(nth_save $count).txt" ' 3 at once'
	done
	stop_watcher
	expect_equal "$(save_count)" 2
	expect_equal "$(cat calls)" "$(printf '<%s>\n' "$(nth_save 1)".{data,txt} "$(nth_save 2)".{data,txt})"
	expect_equal "$(stat -c %a odd*/* | xargs)" '600 600 600 600'
}

test_a_hang_is_saved_while_it_lasts_and_only_once() {
	open_for_business
	start_watcher -p "$bakery" --keep 1 --stalled 400ms
	order nap 60000
	wait_until logged 1 'saved .* 4 waits .* 4 still open'
	expect_says 1 'sleeping in clock_nanosleep under nap '
	sleep 1.5
	# The sleeps are older than this window.
	save_now
	stop_watcher
	expect_equal "$(save_count)" 2
	wakechain collapse "$(nth_save 2).data" >folded 2>notes
	expect_match folded '^seller;.*;sell;.*futex'
	expect_match folded '^baker;.*;take_orders;nap;'
}

test_a_request_in_the_accept_queue_stays_open_when_it_is_older_than_the_window() {
	open_for_business
	start_watcher -p "$bakery" --keep 1 --no-follow
	kill -STOP "$bakery"
	spawn "$WORKLOADS/bakery" visit bakery.sock 2 10000
	sleep 1.8
	save_now
	stop_watcher
	wakechain explain "$(nth_save 1).data" --json >answer.json 2>errors
	wakechain explain "$(nth_save 1).data" >answer 2>errors
	expect_json '.requests[0] | .count == 0 and .open_count == 5'
}

test_idle_waits_and_long_polls_are_not_saved() {
	need python3
	open_for_business
	spawn "${urgent[@]}" python3 "$TESTDATA/servers/diner.py" threads diner.sock >listening
	local diner=$! client=("${urgent[@]}" python3 "$TESTDATA/servers/timed_client.py" diner diner.sock --after listening)
	wait_until test -s listening
	start_watcher -p "$bakery,$diner" --keep 4 --slower-than 500ms --stalled 500ms
	spawn "${client[@]}" --count 2 'poll 0' >polls
	wait_until test -s polls
	"${client[@]}" --count 3 --pause 0.8 'news 0' >news
	stop_watcher
	[ "$(save_count)" = 0 ] || fail "$(cat log saves/*.txt)"
}

# seconds_into CAPTURE OTHER: how long after the one's start the other starts.
seconds_into() {
	local capture
	for capture; do wakechain dump "$capture" | sed -n 's/^info .* start_ns=\([0-9]*\) .*/\1/p'; done |
		xargs | awk '{ printf "%.9f\n", ($2 - $1) / 1e9 }'
}

# Each tracer reads the clock for itself, so the two differ by some microseconds a wait. With the
# least renewal size, the watcher has forgotten and learnt everything again before the window.
test_a_save_has_the_lines_of_a_recording_of_its_window() {
	prepare
	spawn "${urgent[@]}" "$WORKLOADS/relay" 100000 20 >/dev/null
	local relay=$! from to
	has_both_children() { [ "$(pgrep -c -P "$relay")" = 2 ]; }
	wait_until has_both_children
	defer pkill -P "$relay"
	start_recorder -p "$relay" -F 0
	WAKECHAIN_RENEWAL_BYTES=1 start_watcher -p "$relay" -F 0 --keep 1
	sleep 2.5
	save_now
	stop_watcher
	stop_recorder INT
	from=$(seconds_into wakechain.data "$(nth_save 1).data")
	to=$(wakechain dump "$(nth_save 1).data" | awk -v from="$from" '$2 == "end" { printf "%.9f\n", from + $1 }')
	expect_that "$from > 1 && $to - $from >= 1 && $to - $from < 1.6"
	# The waits that the window cuts cannot have the same chains.
	fold recorded --view offcpu --from "$from" --to "$to"
	wakechain collapse "$(nth_save 1).data" --unit ns --view offcpu >saved 2>notes
	expect_that "$(total saved) / $(total recorded) > 0.99 && $(total saved) / $(total recorded) < 1.01"
	fold recorded --min 10ms --from "$(awk "BEGIN { print $from + 0.1 }")" --to "$(awk "BEGIN { print $from + 0.9 }")"
	wakechain collapse "$(nth_save 1).data" --unit ns --min 10ms --from 0.1 --to 0.9 >saved 2>notes
	heavy_lines() { awk '$NF > 2e8 { $NF = ""; print }' "$1"; }
	expect_equal "$(heavy_lines saved)" "$(heavy_lines recorded)"
	expect_that "$(heavy_lines saved | grep -c 'nanosleep') >= 4"
}

test_a_service_is_followed_across_a_restart_with_a_new_cgroup() {
	local group
	group=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)$(sed -n 's/^0:://p' /proc/self/cgroup)
	[ -w "$group/cgroup.procs" ] || skip "needs a cgroup v2 to write in"
	group+=/wakechain-test-$$
	mkdir "$group"
	defer wait_until rmdir "$group"
	# shellcheck disable=SC2016 # the inner shell expands it
	local inside=(sh -c 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$group")
	open_for_business "${inside[@]}"
	start_watcher --cgroup "$group" --keep 2 --slower-than 400ms
	kill "$bakery"
	wait_until rmdir "$group"
	mkdir "$group"
	open_bakery "${urgent[@]}" "${inside[@]}"
	wait_until has_threads "$bakery" 5
	order nap 500
	wait_until logged 1 ': saved '
	expect_says 1 "pid $bakery.* under nap "
	stop_watcher
}

has_bpf_links() { grep -qrs '^link_id' "/proc/$watcher/fdinfo"; }
is_detached() { ! has_bpf_links; }

test_every_saves_windows_and_is_not_attached_between_them() {
	open_for_business
	start_watcher -p "$bakery" --every 1000s --keep 0.5
	wait_until logged 1 'saved .* for --every'
	wait_until is_detached
	save_now
	stop_watcher
	expect_match log 'saved .* for SIGUSR1'
	expect_says 2 '^[0-9]+ requests on bakery.sock took'

	start_watcher -p "$bakery" --every 0.5 --keep 0.5 --slower-than 250ms
	wait_until logged 2 'saved .* for --every'
	has_bpf_links || fail "it is not attached: $(cat log)"
	stop_watcher
}

test_hooks_that_hang_or_fail_and_a_full_folder_do_not_stop_it() {
	open_for_business
	mkdir saves
	echo precious | tee saves/notes.txt >saves/20000101T000000.000Z.data
	start_watcher -p "$bakery" --keep 0.5 --max-disk 1 --exec-timeout 1 \
		--exec 'if mkdir first 2>/dev/null; then sleep 1000 & echo $! >sleeper; wait; fi; exit 3;'
	save_now
	save_now
	wait_until logged 1 'the hook failed with status 3, for saves/'
	expect_match log 'the hook was killed after 1.00 s, for saves/'
	[ ! -e "/proc/$(<sleeper)/exe" ] || fail "the hook's child is still there"
	stop_watcher
	expect_equal "$(echo saves/*)" "$(nth_save 2).data $(nth_save 2).txt saves/notes.txt"
}

test_a_full_disk_loses_one_save_and_leaves_no_part_of_it() {
	open_for_business
	unshare -m true || skip "needs mount namespaces"
	mkdir saves
	# shellcheck disable=SC2016,SC2034 # the inner shell expands it, and start_watcher uses it
	local watcher_prefix=(unshare -m sh -c 'mount -t tmpfs -o size=2m none saves
		head -c 3m /dev/zero >saves/ballast 2>/dev/null; exec "$@"' sh)
	start_watcher -p "$bakery" --keep 0.5
	local saves=/proc/$watcher/root$PWD/saves
	kill -USR1 "$watcher"
	wait_until logged 1 'cannot save for SIGUSR1: the disk of saves is full'
	expect_equal "$(ls -A "$saves")" ballast
	rm "$saves/ballast"
	save_now
	stop_watcher
}

test_a_storm_of_stalls_shares_saves_and_none_is_left_out() {
	open_for_business
	start_watcher -p "$bakery" --keep 8 --slower-than 60ms
	for _ in {1..12}; do order nap 100 && sleep 0.2; done
	stop_watcher
	expect_that "$(save_count) <= 6"
	expect_that "$(sed -n 's/.* for \([0-9]*\) request.*/\1/p' log | awk '{ sum += $1 } END { print sum + 0 }') >= 3 * 12"
}

test_the_capabilities_of_the_unit_are_enough_and_no_hook_gets_them() {
	need setpriv
	open_for_business
	[ "$EUID" = 0 ] || skip "needs root"
	(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "needs kernel.perf_event_paranoid below 3"
	local wanted
	wanted=-all$(sed -n 's/^AmbientCapabilities=/ /p' "$ROOT/packaging/wakechain-watch@.service" | sed 's/ CAP_/,+/g')
	mkdir -m 777 saves .cache
	chmod 777 .
	# shellcheck disable=SC2034 # start_watcher uses it
	local watcher_prefix=(setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs
		--{inh-caps,ambient-caps,bounding-set}"=${wanted,,}")
	start_watcher -p "$bakery" --keep 2 --slower-than 400ms --exec 'grep CapEff /proc/self/status; :'
	order nap 500
	wait_until logged 1 '^CapEff'
	stop_watcher
	expect_says 1 "${CHORE_WORDS[nap]}"
	expect_match log '^CapEff:.0+$'
}

test_a_command_keeps_its_status_and_its_signals() {
	need_bpf
	expect_status 7 wakechain watch -- sh -c 'exit 7'
	# No shell comes between, as one changes its mask while it starts a child.
	expect_status 0 wakechain watch -- grep SigBlk /proc/self/status
	expect_equal "$(<stdout)" "$(grep SigBlk /proc/self/status)"
}

test_bad_options_are_refused() {
	expect_status 2 wakechain watch -a --slower-than 5
	expect_match stderr "'5' is not a time with its unit"
	expect_status 2 wakechain watch -a --stalled 3s --keep 4
	expect_match stderr 'needs a --keep of twice that'
	expect_status 2 wakechain watch -a --every 1s --keep 4
	expect_status 2 wakechain watch --stalled 1s
	expect_match stderr 'give one target'
}
