#!/usr/bin/env bash
# The watcher: planted stalls, a storm, the cost of --every, and memory over SOAK_SECONDS (1800).
# Its cost while it is attached is in record.sh.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=tests/record.sh
source "$ROOT/tests/record.sh"
# shellcheck source=tests/watch.sh
source "$ROOT/tests/watch.sh"
need_bpf

# serve_load CLIENTS PAUSE_MICROSECONDS. It goes before whatever else this machine is doing.
serve_load() {
	open_bakery nice -n -10
	spawn nice -n -10 "$WORKLOADS/bakery" visit bakery.sock "$@"
	visitors=$!
}

end_load() { kill "$bakery" "$visitors" && rm -rf saves; }

events_a_second() {
	wakechain dump "$1" | awk '$2 == "end" { split($3, field, "="); print field[2] / $1 }'
}

bench_stalls() {
	local chores=(nap knead deliver) planted=() right=0 count
	RANDOM=7
	serve_load 8 1000
	start_watcher -p "$bakery" --keep 5 --slower-than 250ms
	for ((count = 0; count < 20; count++)); do
		sleep "$((3 + RANDOM % 4)).$((RANDOM % 10))"
		planted+=("${chores[RANDOM % 3]}")
		order "${planted[count]}" $((300 + RANDOM % 600))
	done
	sleep 4
	stop_watcher
	for ((count = 0; count < 20; count++)); do
		if says $((count + 1)) "${CHORE_WORDS[${planted[count]}]}"; then right=$((right + 1)); fi
	done
	table '20 stalls of 0.3 to 0.9 s, at random times, under load'
	row 'events a second' "$(events_a_second "$(nth_save 1).data")"
	row 'saves' "$(save_count)" '==' 20
	row 'rightly explained' "$right" '==' 20
	end_load
}

bench_storm() {
	serve_load 3 10000
	start_watcher -p "$bakery" --keep 20 --slower-than 20ms
	local start=$SECONDS stalls=0
	while ((SECONDS < start + 120)); do
		order nap 30 && sleep 0.1
		stalls=$((stalls + 1))
	done
	stop_watcher
	table 'A stall every tenth of a second, for two minutes'
	row 'stalls' "$stalls"
	row 'saves' "$(save_count)"
	row 'lines that tell of the storm' "$(grep -c 'keep coming' log)" '==' 1
	end_load
}

# The CPU seconds of the watcher and of the children that it has waited for.
cpu_seconds() { awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15 + $16 + $17) / hz }' "/proc/$watcher/stat"; }

# Too little is lost to be measured as throughput, so all CPU time that it takes counts as lost.
bench_every() {
	start_postgres
	spawn "$TESTDATA/workloads/pg.sh" bench "$PG" 100000 >/dev/null
	local clients=$! before
	sleep 2
	start_watcher -p "$postmaster,$(pgrep -d, -P "$postmaster")" --every 6s --keep 2
	wait_until logged 1 ': saved '
	before=$(cpu_seconds)
	wait_until logged 4 ': saved '
	table 'pgbench under --every 60s --keep 2'
	row 'CPU seconds for a window, with its save' "$(calc "($(cpu_seconds) - $before) / 3")"
	row "that as % of a minute of $(nproc) CPUs" "$(calc "($(cpu_seconds) - $before) / 3 / 0.6 / $(nproc)")" '<=' 1
	stop_watcher
	kill "$clients"
	"$TESTDATA/workloads/pg.sh" stop "$PG"
	rm -rf saves
}

megabytes() { awk -v field="$1:" '$1 == field { print $2 / 1024 }' "/proc/$watcher/status"; }

bench_soak() {
	local seconds=${SOAK_SECONDS:-1800} part
	serve_load 8 1000
	start_watcher -p "$bakery" --slower-than 2s --stalled 2s
	for part in {1..6}; do
		for _ in {1..10}; do sleep "$(calc "$seconds / 60")" && megabytes VmRSS; done >"part$part"
	done
	local unasked
	unasked=$(save_count)
	order nap 2500
	wait_until logged $((unasked + 1)) ': saved '
	says $((unasked + 1)) "${CHORE_WORDS[nap]}" || fail "$(cat log saves/*.txt)"
	table "Processes, threads and connections come and go for $seconds s"
	row 'events a second' "$(events_a_second "$(nth_save $((unasked + 1))).data")" '>=' 50000
	for part in {1..6}; do row "resident MB in sixth $part, at the median" "$(median <"part$part")"; done
	row 'at most' "$(megabytes VmHWM)" '<' 200
	row 'saves without a planted stall' "$unasked" '==' 0
	row "% of a CPU in the watcher and its checks" "$(calc "100 * $(cpu_seconds) / $seconds")"
	stop_watcher
	end_load
}

for part in ${PARTS:-stalls storm every soak}; do "bench_$part"; done
