#!/usr/bin/env bash
# Whether a server in each language survives being recorded under load, and still gives right answers.
# All run at once, for MINUTES (10). Each minute has a recording of its own.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=scripts/bench/runtime_servers.bash
source "$ROOT/scripts/bench/runtime_servers.bash"
need_bpf
minutes=${MINUTES:-10}

table 'Language runtimes under a long load'
declare -A servers ports clients
for name in "${SERVERS[@]}"; do
	start_server "$name" || continue
	servers[$name]=$server ports[$name]=$port
done
for name in "${!servers[@]}"; do
	spawn python3 "$TALLY/check.py" "${ports[$name]}" $((60 * minutes)) >"$name.count"
	clients[$name]=$!
done
pids=$(IFS=, && echo "${servers[*]}")
for ((minute = 0; minute < minutes; minute++)); do
	wakechain record --goroutines -p "$pids" -d 59 2>errors || fail "$(cat errors)"
done
for name in "${!servers[@]}"; do
	wait "${clients[$name]}" || fail "$name gave a wrong answer, or none"
	kill -TERM "${servers[$name]}"
	row "$name: right answers in $minutes minutes" "$(<"$name.count")"
done
