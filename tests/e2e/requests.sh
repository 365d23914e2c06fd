# shellcheck shell=bash
# Requests, in live servers of each style, beside what their clients know.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"

SERVERS=$ROOT/testdata/servers
MS=1000000

# serve STYLE [ADDRESS [UPSTREAM]]: sets `server` and `address`.
serve() {
	need python3
	if [ -z "${urgent+set}" ]; then
		prepare
		wakechain doctor --json | jq -e '.checks[] | select(.check == "sockets").state == "passed"' >/dev/null ||
			skip "needs Linux 6.3, or fentry"
	fi
	rm -f listening
	spawn "${urgent[@]}" python3 "$SERVERS/diner.py" "$1" "${2:-0}" "${@:3}" >listening
	server=$!
	wait_until test -s listening
	address=$(<listening)
}

# client NAME ARGUMENT...: starts one that waits for the recording. Its figures go to NAME.
clients=()
client() {
	spawn "${urgent[@]}" python3 "$SERVERS/timed_client.py" "${protocol:-diner}" "$address" --after go "${@:2}" >"$1"
	clients+=("$!")
	wait_until test -s "$1"
}

has_begun() { [ -s wakechain.data ]; }

begin_recording() {
	rm -f wakechain.data
	spawn wakechain record -p "$server" "$@" 2>errors
	recorder=$!
	wait_until has_begun
	touch go
}

end_recording() {
	kill -TERM "$recorder"
	wait "$recorder" || fail "$(cat errors)"
	wakechain explain --json >answer.json 2>errors
	wakechain explain >answer 2>errors
	expect_json 'all(.requests[] | .typical, .slow, .open, .worst[]; ([.causes[].ns] | add // 0) + .rest_ns == .ns and .rest_ns <= .ns / 4)'
	expect_that "$(wc -l <answer) <= 50"
}

record_clients() {
	begin_recording "$@"
	wait "${clients[@]}"
	clients=()
	end_recording
	rm go
}

# expect_as_timed NAME: the count is the client's, and the median within a tenth or, in a guest, a half.
expect_as_timed() {
	local timed slack=0.1
	timed=$(tail -n 1 "$1")
	[ -z "${GUEST_MODULES:-}" ] || slack=0.5
	expect_json "$timed as \$timed | .requests[0] | .count == \$timed.count and .p50_ns <= \$timed.p50_ns * 1.02 and .p50_ns >= \$timed.p50_ns * (1 - $slack)"
}

test_every_style_of_server_has_its_clients_counts_and_times() {
	local style
	for style in 'threads 0' 'threads diner.sock' 'loop 0' 'pool pool.sock'; do
		# shellcheck disable=SC2086 # two words
		serve $style
		client timed --connections 2 --idle 3 --count 8 'nap 30'
		record_clients
		expect_as_timed timed
		expect_json ".requests | length == 1 and (.[0].listen | endswith(\"$address\"))"
		expect_json '.requests[0].typical.causes[0] | .kind == "timer" and (.text | test("sleeping"))'
		expect_summary "^16 requests on .*$address took" '(was|loop,) sleeping in'
	done
}

test_sendfile_and_io_uring_are_seen() {
	serve threads
	client timed --count 5 'file 4000'
	record_clients
	expect_json '.requests[0].count == 5'
	expect_equal "$(wakechain dump | awk '/what=sent/ { sum += substr($6, 7) } END { print sum }')" 20015

	"$WORKLOADS/ring_server" /nowhere/ring.sock || [ $? = 1 ] || skip "needs io_uring"
	start_ready "$WORKLOADS/ring_server" ring.sock
	server=$! address=ring.sock
	client timed --count 8 'nap 30'
	record_clients
	expect_as_timed timed
}

test_the_figures_of_a_servers_page_are_those_of_collapse_and_explain() {
	need chromium node
	serve loop
	client others --connections 3 --count 30 --pause 0.01 'spin 0'
	client culprit --pause 0.1 --count 2 'nap 100'
	record_clients
	node "$ROOT/tests/page/figures_test.js" wakechain.data 'python3.* \(pid'
}

test_a_server_with_too_few_workers_has_its_time_in_the_accept_queue() {
	local place
	for place in 0 serial.sock; do
		serve serial $place
		client timed --connections 5 --count 4 --reconnect 'nap 40'
		record_clients
		expect_as_timed timed
		expect_json '.requests[0].typical | .accept_queue_ns > 0.65 * .ns and .queued_ns < 0.85 * .ns'
		expect_summary 'A typical one spent [0-9]+% of its time in the accept queue, while python3.* was sleeping'
	done
}

test_one_stall_of_a_loop_is_one_finding() {
	serve loop
	client others --connections 4 --count 60 --pause 0.01 'spin 0'
	client culprit --pause 0.2 'nap 300'
	record_clients
	expect_json ".requests[0] | .count == 241 and (.worst[0] | .count == 5 and .longest_ns > 290 * $MS and .queued_ns > 0.7 * .ns and (.behind | test(\"^127.0.0.1:[0-9]+$\")))"
	expect_summary 'At [0-9:]{8}\.[0-9]{3}, 5 requests took up to 3[0-9]{2} ms, .* queued unread behind one from 127.0.0.1:[0-9]+, while .* was holding up its event loop, sleeping'
	expect_that "$(jq '.requests[0].worst[0].realtime_ns / 1e9' answer.json) > $(date +%s) - 60"

	wakechain collapse --view request --unit ns >all
	expect_equal "$(total all)" "$(jq '.requests[0].total_ns' answer.json)"
	wakechain collapse --view request --unit ns --slower-than 200ms >slow
	expect_equal "$(total slow)" "$(jq '.requests[0].worst[0].ns' answer.json)"
	expect_that "$(total slow '^python3;\[queued\];.*nanosleep') > 1100 * $MS"
	wakechain collapse --view wall --unit ns --slower-than 200ms >inside
	expect_that "$(total inside) > 299 * $MS && $(total inside) < 400 * $MS"
	wakechain explain --slower-than 200ms >answer
	expect_match answer '^5 requests on'
	wakechain report --view request --slower-than 200ms -o slow.svg
	expect_match slow.svg '\[queued\]'
	wakechain export --format pprof --view request -o - | gzip -dc >profile
	grep -qa '\[queued\]' profile || fail 'the profile has no queued time'
	wakechain export --format perfetto --view request --slower-than 200ms -o slow.json
	expect_equal "$(jq "[.traceEvents[] | select(.ph == \"b\" and .name == \"127.0.0.1:$address\")] | length" slow.json)" 5
	wakechain export --format perfetto -o all.json
	expect_equal "$(jq '[.traceEvents[] | select(.ph == "b")] | length' all.json)" 241
	wakechain collapse --view request --slower-than 5s >none 2>errors
	expect_match errors 'the longest request took 3[0-9]{2} ms: see --slower-than'
}

test_a_server_that_speaks_first_has_its_greetings_counted() {
	serve greeter
	protocol=greeted client timed --count 5 --reconnect 'nap 0'
	record_clients
	expect_json '.requests[0] | .count == 10 and .streams == 0'
}

test_a_proxy_leads_to_its_upstream_or_else_names_it() {
	serve threads
	local upstream=$server port=$address
	serve loop 0 "$port"
	client timed --connections 3 --count 4 'nap 120'
	record_clients
	expect_as_timed timed
	expect_json ".requests[0] | .long_polls == 0 and (.typical.causes[0] | .kind == \"timer\" and .processes[0].pid == $upstream)"
	expect_json ".waits[0].objects[0].name == \"tcp 127.0.0.1:$port\""

	client timed --connections 3 --count 4 'nap 120'
	record_clients --no-follow
	expect_as_timed timed
	expect_summary "was waiting for 127.0.0.1:$port to answer"
}

test_waiting_for_a_client_is_no_latency() {
	local style
	for style in threads loop; do
		serve $style
		client up --dawdle 0.15 'upload 4000'
		client down --dawdle 0.15 'download 60000000'
		record_clients
		expect_json ".requests[0] | .count == 2 and .longest_ns < 250 * $MS and .client_ns > 950 * $MS"
	done
}

test_long_polls_streams_and_expiry_have_no_latency() {
	local style
	for style in threads loop; do
		serve $style
		client polls --connections 2 --count 2 'poll 0'
		client news --count 2 --pause 0.3 'news 0'
		record_clients
		expect_json ".requests[0] | .count == 2 and .long_polls == 4 and .longest_ns < 100 * $MS"
		expect_summary 'no latency is claimed for 4 long polls'
	done
	client ticks 'ticks 10'
	client expiring --linger 0.6 'expire 400'
	record_clients
	expect_json ".requests[0] | .count == 1 and .streams == 1 and .longest_ns < 100 * $MS"
}

test_a_delay_by_a_loops_own_timer_is_latency() {
	serve loop
	client timed --connections 3 --count 5 'later 60'
	record_clients
	expect_as_timed timed
	expect_json '.requests[0].typical.causes[0] | .kind == "timer" and .reason == "put_aside"'
}

has_backlog() { [ "$(ss -Hltn "sport = :$address" | awk '{ print $2 }')" = "$1" ]; }

test_a_hang_shows_as_open_requests_even_if_it_is_older_than_the_recording() {
	need ss
	serve serial
	client timed --connections 3 --reconnect 'nap 60000'
	begin_recording
	wait_until has_backlog 2
	sleep 0.4
	end_recording
	expect_json ".requests[0] | .count == 0 and .open.count == 3 and .open.longest_ns > 400 * $MS and (.open.at_least | not)"
	expect_summary '3 requests were still open at the end, after up to .* was sleeping'

	begin_recording
	sleep 0.4
	end_recording
	expect_json '.requests[0].open | .count == 2 and .at_least and .accept_queue_ns == .ns'
	expect_summary 'after at least .* in the accept queue'
}

test_diff_compares_one_request_whatever_the_rate() {
	serve threads
	client timed --count 4 'nap 20'
	record_clients
	mv wakechain.data before.data
	client timed --count 12 'nap 50'
	record_clients
	wakechain diff --json before.data wakechain.data >answer.json
	expect_json ".requests[0] | .before.count == 4 and .after.count == 12 and (.causes[0] | .kind == \"timer\" and .before_ns < 30 * $MS and .after_ns > 49 * $MS)"
	wakechain diff before.data wakechain.data >answer
	expect_match answer '4 requests, then 12'
}

test_other_processes_sockets_and_all_payloads_stay_out() {
	serve threads
	client outsiders --count 5 'nap 1'
	local outside=$address
	serve threads
	client timed --count 3 'planted_secret 1'
	record_clients
	wakechain dump >records
	expect_no_match records "planted_secret|^socket .*_port=$outside "
	expect_match records "^socket .*side=accepted .*local=127.0.0.1 peer=127.0.0.1 local_port=$address .*bytes_read=0 bytes_sent=0"

	client timed --count 3 'nap 20'
	begin_recording --no-requests
	wait "${clients[@]}"
	kill -TERM "$recorder" && wait "$recorder"
	wakechain collapse --view request >none 2>errors
	expect_match errors 'holds no sockets'
	wakechain explain >answer
	expect_match answer 'The longest single waits'
}
