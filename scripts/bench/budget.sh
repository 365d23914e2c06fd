#!/usr/bin/env bash
# What `explain`, `report` and `collapse` cost where one lock is taken from many places, so that
# chains multiply. It records one and ten seconds of three such programs while they are busy.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
need_bpf
VERBS=(explain report collapse)

# record NAME PIDS. Wakers are not followed, which keeps the machine's other programs out.
record() {
	local seconds
	sleep 3
	for seconds in 1 10; do
		wakechain record --no-follow -p "$2" -d "$seconds" -o "$1-$seconds.data" 2>"$1-$seconds.log"
	done
}

record_sites() {
	spawn "$WORKLOADS/sites" 64 32 600
	local pid=$!
	record sites "$pid"
	end_job "$pid" 2>/dev/null
}

record_postgres() {
	local pg=$TESTDATA/workloads/pg.sh postmaster
	defer "$pg" stop "$SCRATCH/pg"
	postmaster=$("$pg" start "$SCRATCH/pg")
	spawn "$pg" mix "$SCRATCH/pg" 600 >/dev/null
	local pid=$!
	record postgres "$postmaster,$pid"
	end_job "$pid" 2>/dev/null
	"$pg" stop "$SCRATCH/pg"
}

record_java() {
	javac -d . "$TESTDATA/workloads/Pool.java"
	spawn java -XX:+PreserveFramePointer -cp . Pool 64 600
	local pid=$!
	defer rm -f "/tmp/perf-$pid.map" "/tmp/.java_pid$pid"
	record java "$pid"
	jcmd "$pid" Compiler.perfmap >/dev/null
	end_job "$pid" 2>/dev/null
}

events() { sed -n 's/.*: \([0-9,]*\) events.*/\1/p' "$1.log" | tr -d ,; }

# Sets `words` to the command line of VERB on CAPTURE.
command_for() {
	words=("wakechain-$1" "$2.data")
	[ "$1" != report ] || words+=(-o "$2.html")
}

instructions() {
	command_for "$@"
	valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null "${words[@]}" \
		2>&1 >/dev/null | awk '/I +refs/ { gsub(",", ""); print $NF }'
}

# The sum of each thread's own stack must be that of the view which follows no chain.
check_totals() {
	own_stacks() {
		wakechain collapse "$1.data" --unit ns --view "$2" 2>/dev/null |
			awk '{ value = $NF; sub(/(;--;.*|;\[(runnable|never woken|waker unknown)\])? [0-9]+$/, "")
				sum[$0] += value } END { for (key in sum) printf "%s %.0f\n", key, sum[key] }' | sort
	}
	cmp <(own_stacks "$1" chain) <(own_stacks "$1" wake) || fail "$1: the totals differ"
}

# measure_all NAME TITLE
measure_all() {
	local verb seconds words
	for seconds in 1 10; do
		wakechain symbolize "$1-$seconds.data" 2>/dev/null
		for verb in "${VERBS[@]}"; do
			command_for "$verb" "$1-$seconds"
			contender "$verb-$seconds" "${words[@]}"
		done
	done
	race
	check_totals "$1-10"

	table "Multiplying chains: ten seconds of $2"
	row events "$(events "$1-10")"
	# A program is never quite steady, so growth is scaled to exactly ten times the events.
	local scale
	scale=$(calc "10 * $(events "$1-1") / $(events "$1-10")")
	row 'times the events of one second' "$(ratio 10 "$scale")"
	for verb in "${VERBS[@]}"; do
		row "$verb: seconds" "$(wall "$verb-10")" '<=' 5
		row "$verb: CPU seconds" "$(cpu "$verb-10")"
		row "$verb: peak MB" "$(peak_mb "$verb-10")" '<=' 500
		row "$verb: memory, times that of one second" \
			"$(ratio "$(peak_mb "$verb-10")" "$(peak_mb "$verb-1")")" '<=' 13
		peer valgrind || continue
		row "$verb: instructions for ten times the events" \
			"$(calc "$scale * $(instructions "$verb" "$1-10") / $(instructions "$verb" "$1-1")")" '<=' 13
	done
	row 'report: MB of the page' "$(calc "$(wc -c <"$1-10.html") / 1e6")" '<=' 10
	page_rows "$1-10.html"
	wakechain export "$1-10.data" --format perfetto --compact -o compact.json.gz 2>/dev/null
	row 'export --compact, gzipped: bytes an event' \
		"$(ratio "$(wc -c <compact.json.gz)" "$(events "$1-10")")" '<=' 30
	row 'collapse: MB of lines' "$(calc "$(wc -c <collapse-10.out) / 1e6")"
}

record_sites
measure_all sites '64 threads on one mutex, taken from 32 places'
if compgen -G "${PGBIN:-/usr/lib/postgresql/*/bin}/pgbench" >/dev/null; then
	record_postgres
	measure_all postgres '64 PostgreSQL clients on one row'
else
	note 'PostgreSQL is not installed: its table is left out'
fi
if peer javac && peer jcmd; then
	record_java
	measure_all java 'a Java pool of 64 threads'
fi
