# shellcheck shell=bash
# What the tests and the benchmark of the watcher share. Source it after tests/lib.sh.

# open_bakery [PREFIX...]: a server on ./bakery.sock, as $bakery. `order` makes it stall.
open_bakery() {
	[ -p orders ] || mkfifo orders
	rm -f opened
	spawn "$@" "$WORKLOADS/bakery" serve bakery.sock orders >opened
	# shellcheck disable=SC2034 # for the tests
	bakery=$!
	wait_until test -s opened
}

# order CHORE MILLISECONDS
order() { echo "$*" >orders; }

is_watching() {
	kill -0 "$watcher" 2>/dev/null || fail "it did not start: $(cat log)"
	grep -qs 'Ctrl-C ends it' log
}

# start_watcher ARG...: returns once it watches, as $watcher. It saves in ./saves and tells ./log.
start_watcher() {
	rm -f log
	spawn ${watcher_prefix:+"${watcher_prefix[@]}"} wakechain watch -o saves "$@" 2>log
	watcher=$!
	wait_until is_watching
}

stop_watcher() {
	kill -TERM "$watcher"
	wait "$watcher" || fail "status $?: $(cat log)"
}

# logged COUNT REGEX: whether at least so many lines of the log match.
logged() { (($(grep -Ec -e "$2" log || true) >= $1)); }
save_count() { grep -c ': saved ' log || true; }

# nth_save N: the path of that save, without its extension.
nth_save() { sed -n 's/.*: saved \(.*\)\.data for .*/\1/p' log | sed -n "$1p"; }

# save_now: returns once the save is there.
save_now() {
	local before
	before=$(save_count)
	kill -USR1 "$watcher"
	wait_until logged $((before + 1)) ': saved '
}

# says N REGEX: whether the first paragraph of that save's explanation matches.
says() { awk -v RS= 'NR == 2' "$(nth_save "$1").txt" | tr '\n' ' ' | grep -Eq -e "$2"; }

# What a right explanation says of each chore.
# shellcheck disable=SC2034 # for the tests
declare -A CHORE_WORDS=(
	[nap]='waited for a mutex in sell .* sleeping in clock_nanosleep under nap '
	[knead]='waited for a mutex in sell .* running on a CPU, mostly in (burn_microseconds|knead)'
	[deliver]='waited for a mutex in sell .* sleep \(pid [0-9]+\), run by bakery .* sleeping'
)
