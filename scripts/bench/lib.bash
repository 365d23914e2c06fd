# shellcheck shell=bash
# What every benchmark starts with: source "$(dirname "$0")/lib.bash"
#
# A benchmark runs under `set -e` in a scratch folder, with the build on PATH and the helpers of
# tests/lib.sh (fail, defer, spawn, expect_equal, total, ...). A wrong output fails it; a missed
# target is only reported. RUNS is the number of rounds.
#
#   contender ours wakechain stackcollapse-perf in.txt
#   if peer inferno-collapse-perf; then contender inferno inferno-collapse-perf in.txt; fi
#   race
#   cmp ours.out expected
#   table 'Folding samples'
#   row 'times as fast as inferno' "$(ratio "$(wall inferno)" "$(wall ours)")" '>=' 5
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(cd "$ROOT" && realpath "${BUILD:-build}")
RUNS=${RUNS:-5}
SCRATCH=$(mktemp -d)
chmod 755 "$SCRATCH"
cd "$SCRATCH" || exit 1
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"
defer rm -rf "$SCRATCH"
PATH=$BUILD/bench:$PATH

note() { echo "note: $*"; }

# Ends a benchmark that cannot run here. need and need_bpf call it.
skip() {
	note "$(basename "$0" .sh) skipped: $*"
	exit 0
}

# peer PROGRAM: whether it is on PATH. Says so once if it is not.
declare -A missing_peers=()
peer() {
	command -v "$1" >/dev/null && return
	[ -n "${missing_peers[$1]:-}" ] || note "$1 is not on PATH: its rows are left out"
	missing_peers[$1]=1
	return 1
}

# timed NAME COMMAND...: one measured run of a program or an exported function. It adds a line to
# NAME.times, and leaves the output in NAME.out and NAME.err.
timed() {
	local name=$1
	shift
	if declare -F "$1" >/dev/null; then set -- bash -c '"$@"' bash "$@"; fi
	# ext4 starts writing a truncated file back when it is closed, which would be timed too.
	rm -f "$name.out"
	measure "$name.times" "$@" >"$name.out" 2>"$name.err" ||
		fail "$name failed: $*: $(tail -n 5 "$name.err")"
}

# contender NAME COMMAND...: enters a command for the next race, and forgets NAME's earlier times.
contenders=()
contender() {
	rm -f "$1.times"
	contenders+=("${*@Q}")
}

# race [ROUNDS]: runs the contenders in turn, round after round, so that noise hits them alike.
# shellcheck disable=SC2120 # the argument is optional
race() {
	local round entry
	for ((round = 0; round < ${1:-$RUNS}; round++)); do
		for entry in "${contenders[@]}"; do eval "timed $entry"; done
	done
	contenders=()
}

# The median of the numbers on standard input.
median() {
	sort -g | awk '{ value[NR] = $1 }
		END { if (!NR) exit 1; printf "%.9g\n", (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

# The standard error of that median, from the quartiles.
median_error() {
	sort -g | awk '{ value[NR] = $1 }
		END { print 0.93 * (value[int(0.75 * NR + 1)] - value[int(0.25 * NR + 1)]) / sqrt(NR) }'
}

# Medians of NAME's runs: elapsed seconds, CPU seconds, and peak resident megabytes.
wall() { cut -d ' ' -f 1 "$1.times" | median; }
cpu() { cut -d ' ' -f 2 "$1.times" | median; }
peak_mb() { cut -d ' ' -f 3 "$1.times" | median; }

# calc 'ARITHMETIC', and ratio A B.
calc() { awk "BEGIN { printf \"%.9g\\n\", ($1) }"; }
ratio() { calc "($1) / ($2)"; }

# table TITLE starts a Markdown table.
table() {
	printf '\n### %s\n\n| %-60s | %10s | %-10s | %-6s |\n' "$1" Measure Value Target Result
	printf '|%s|%s:|%s|%s|\n' "$(dashes 62)" "$(dashes 11)" "$(dashes 12)" "$(dashes 8)"
}
dashes() { printf '%*s' "$1" '' | tr ' ' -; }

# row LABEL VALUE [OPERATOR TARGET], as in: row 'times as fast' 6.2 '>=' 5
row() {
	local shown result=
	[[ $2 =~ ^-?[0-9] ]] || fail "no value for '$1'"
	shown=$(awk -v v="$2" 'BEGIN { printf(v >= 100 || v <= -100 || v == int(v) ? "%.0f" : "%.3g", v) }')
	if [ $# -gt 2 ]; then
		if awk "BEGIN { exit !($2 $3 $4) }"; then result=met; else result=MISSED; fi
	fi
	printf '| %-60s | %10s | %-10s | %-6s |\n' "$1" "$shown" "${*:3}" "$result"
}

# page_rows PAGE: rows for how quick it is in a browser. The figures of each run are in ./browser.
page_rows() {
	if ! peer chromium || ! peer node; then return; fi
	for _ in 1 2 3; do node "$ROOT/tests/page/time_page.js" "$1"; done >browser
	row 'seconds to open the page' "$(cut -d ' ' -f 1 browser | median)" '<' 2
	row 'seconds to answer a click, at the median' "$(cut -d ' ' -f 2 browser | median)" '<' 0.1
	row 'the same, at most' "$(cut -d ' ' -f 3 browser | median)" '<' 0.1
}
