# shellcheck shell=bash
source "$ROOT/tests/lib.sh"

# web waits 10 ms for db, which spends 5 ms of that on the disk. backup has the CPU meanwhile.
trace=$TESTDATA/report/web-db.txt

# slices FILE TRACK: the slices that last, on the track of that name, as "START LENGTH NAME".
slices() {
	jq -r --arg track "$2" '.traceEvents
		| (.[] | select(.name == "thread_name" and .args.name == $track).tid) as $tid
		| .[] | select(.tid == $tid and .dur > 0) | "\(.ts + 0) \(.dur + 0) \(.name)"' "$1"
}

# arrows FILE: each as "TIME FROM TO".
arrows() {
	jq -r '.traceEvents
		| (map(select(.name == "thread_name") | { key: "\(.tid)", value: .args.name })
			| from_entries) as $names
		| map(select(.ph == "s" or .ph == "f")) | group_by(.id)[] | sort_by(.ph)
		| "\(.[0].ts + 0) \($names["\(.[1].tid)"]) \($names["\(.[0].tid)"])"' "$1" | sort -n
}

pprof() { PPROF_TMPDIR=$PWD go tool pprof -unit us "$@"; }

test_perfetto_has_a_track_a_thread() {
	wakechain export "$trace" --format perfetto -o out.json
	diff - <(slices out.json db) <<-EOF
		0 3000 running
		3000 5000 asleep in fsync
		8000 1000 runnable
		9000 4000 running
	EOF
	expect_equal "$(jq -c 'first(.traceEvents[] | select(.name == "asleep in read")).args' out.json)" \
		'{"state":"S","woken_by":"db","stack":"main;query;read"}'
}

test_perfetto_has_an_arrow_a_wake() {
	wakechain export "$trace" --format perfetto -o out.json
	expect_equal "$(arrows out.json)" $'8000 [irq:block] db\n11000 db web'
}

test_perfetto_has_the_critical_path_of_the_longest_waiter() {
	wakechain export "$trace" --format perfetto -o out.json
	diff - <(slices out.json 'critical path of web-10') <<-EOF
		0 1000 web: running
		1000 2000 db: running
		3000 5000 db: asleep in fsync
		8000 1000 db: runnable
		9000 2000 db: running
		11000 1000 web: runnable
		12000 1000 web: running
	EOF
}

test_a_compact_trace_has_each_stack_once_and_is_gzipped_by_name() {
	wakechain export "$trace" --format perfetto -o plain.json
	wakechain export "$trace" --format perfetto --compact -o out.json.gz
	gzip -d out.json.gz
	diff <(slices plain.json db) <(slices out.json db)
	expect_equal "$(grep -c 'main;commit;fsync' plain.json) $(grep -c 'main;commit;fsync' out.json)" '2 1'
	expect_equal "$(jq -r '.traceEvents | first(.[] | select(.name == "asleep in read")).args.stack as $id
		| .[] | select(.name == "stack \($id)").args.frames' out.json)" 'main;query;read'
	expect_equal "$(jq -r '.traceEvents | map(select(.bind_id)) | group_by(.bind_id)[] | sort_by(.flow_in)
		| map("\(.ts + 0) \(.name)") | join(" > ")' out.json | sort -n)" \
		$'8000 wakes db > 8000 runnable\n11000 wakes web > 11000 runnable'
}

test_filters_narrow_a_perfetto_trace() {
	wakechain export "$trace" --format perfetto --thread db --from 0.004 --to 0.0085 -o out.json
	expect_equal "$(slices out.json db)" $'4000 4000 asleep in fsync\n8000 500 runnable'
	expect_equal "$(slices out.json web)" ''
	expect_equal "$(arrows out.json)" '8000 [irq:block] db'
}

test_names_stay_text_in_perfetto() {
	sed 's/fsync/a"b\\\xff/; s/db/"}\\/g' "$trace" | wakechain export - --format perfetto -o out.json
	expect_match <(slices out.json "\"}\\") '^3000 5000 asleep in a"b[\]'
}

test_pprof_merges_two_hosts() {
	need go unshare
	need_bpf
	unshare -u true || skip "needs a UTS namespace"
	for host in north south; do
		unshare -u sh -c "hostname $host && wakechain record -o $host.data -- sleep 0.05"
		wakechain export "$host.data" --format pprof --match sleep -o "$host.pb.gz"
		wakechain collapse "$host.data" --match sleep --unit ns >"$host.folded"
	done
	pprof -unit ns -tags north.pb.gz south.pb.gz >tags
	expect_match tags " $(total north.folded)(.0)?ns .*: north"
	expect_match tags " $(total south.folded)(.0)?ns .*: south"
}

test_pprof_has_chains_and_labels() {
	need go
	wakechain export "$trace" --format pprof -o out.pb.gz
	gzip -t out.pb.gz
	pprof -tags out.pb.gz >tags
	expect_match tags '18000(.0)?us .*: unknown'
	expect_match tags '11000(.0)?us .*: web'
	pprof -traces -tagfocus thread=web -focus fsync out.pb.gz >traces
	expect_match traces '^Type: off_cpu'
	expect_equal "$(sed -n '/5000us/,/^---/p' traces | sed '$d' | xargs)" \
		"5000us [irq:block] asm_common_interrupt blk_mq_end_request try_to_wake_up fsync commit main \
woken by db main reply write read query main web"
}

test_pprof_keeps_to_a_budget() {
	need go
	expect_status 0 wakechain export "$TESTDATA/chains/queue.txt" --keep-repeats --budget 1 \
		--format pprof -o out.pb.gz
	expect_match stderr '33.3% of the time .*\[more waits\]'
	pprof -top -cum out.pb.gz >top
	expect_match top 'of 36000us total'
	expect_match top ' 12000us .*\[more waits\]'
}

# pprof_ids FILE FIELD: the ids of the profile's messages in that field, in the order of the file.
pprof_ids() { gzip -dc "$1" | python3 "$ROOT/tests/pprof_ids.py" "$2" | xargs; }

test_pprof_has_ids_from_one_in_order() {
	need python3
	wakechain export "$trace" --format pprof -o out.pb.gz
	local locations
	locations=$(pprof_ids out.pb.gz 4)
	expect_equal "$locations" "$(seq "$(wc -w <<<"$locations")" | xargs)"
	expect_equal "$(pprof_ids out.pb.gz 5)" "$locations"
	expect_that "$(wc -w <<<"$locations") > 10"
}

test_pprof_sums_the_lightest_samples() {
	need go
	wakechain export "$trace" --format pprof --max-samples 2 -o out.pb.gz
	pprof -traces out.pb.gz >traces
	local heaviest
	heaviest=$(wakechain collapse "$trace" | awk '$NF > most { most = $NF } END { print most }')
	expect_equal "$(grep -Eo '[0-9]+us' traces | xargs)" "18000us ${heaviest}us $((18000 - heaviest))us"
	expect_match traces 'us +\[other\]'
}

# csv_sums KEY-COLUMN VALUE-COLUMN: "KEY SUM" for each key of out.csv.
csv_sums() {
	python3 -c 'import collections, csv, sys
sums = collections.Counter()
for row in csv.DictReader(open("out.csv")):
    sums[row[sys.argv[1]]] += int(row[sys.argv[2]])
for pair in sorted(sums.items()):
    print(*pair)' "$@"
}

test_csv_divides_each_wait_as_explain_divides_all() {
	need python3 jq
	local input
	for input in "$trace" "$TESTDATA/captures/relay-v1.data"; do
		wakechain export "$input" --format csv -o out.csv
		expect_equal "$(csv_sums cause_kind cause_ns)" "$(wakechain explain "$input" --waits --json |
			jq -r '.causes | group_by(.kind)[] | "\(.[0].kind) \(map(.ns) | add)"')"
		csv_sums id cause_ns >parts
		{ head -n 1 out.csv && grep -E '",1,"[a-z_]+",' out.csv; } >firsts.csv
		mv firsts.csv out.csv
		csv_sums id length_ns | diff - parts
	done
	wakechain export "$trace" --format csv --thread web --min 1ms -U -o out.csv
	expect_match out.csv '^x[0-9a-f]{16},wait,,[0-9]+,.*,"web",[0-9]+,[0-9]+,.*,"db","main;query[^"]*",1,"disk",.*,5000000$'
}

test_csv_names_stay_text() {
	need python3
	sed 's/web/=1+"2",3/g' "$trace" >named.txt
	wakechain export named.txt --format csv -o out.csv
	csv_sums thread cause_ns >threads
	expect_match threads "^'=1\+\"2\",3 [0-9]+$"
	expect_no_match out.csv '(^|,)"? *[=+@-]'
}

test_wrong_usage_is_refused() {
	expect_status 2 wakechain export "$trace" -o out
	expect_match stderr 'perfetto or --format pprof'
	expect_status 2 wakechain export "$trace" --format svg -o out
	expect_status 2 wakechain export "$trace" --format csv --max-samples 5 -o out
	expect_status 2 wakechain export "$trace" --format pprof --max-samples 0 -o out
	expect_status 2 wakechain export "$trace" --format pprof
	expect_status 2 wakechain export "$trace" --format pprof --compact -o out
	expect_status 2 wakechain export "$trace" --format perfetto --view cpu -o out
	expect_status 2 wakechain export "$trace" --format perfetto --budget 1M -o out
}

test_a_failure_leaves_the_earlier_export() {
	echo earlier >out
	(trap '' XFSZ && ulimit -f 1 && expect_status 1 wakechain export "$trace" --format perfetto -o out)
	expect_match stderr 'out.*too large'
	expect_status 1 wakechain export missing --format pprof -o out
	expect_equal "$(cat out)" earlier
}
