# shellcheck shell=bash
# What the tests that explain live programs share. Source it after tests/lib.sh.

# On a loaded machine the true answer to everything is the run queue. So the test goes before other
# programs, and its workload before the tools, this test's and the next one's.
prepare() {
	need_bpf
	need jq chrt flock renice
	local shell=$BASHPID
	exec 9<"$ROOT/tests/explain.sh"
	flock "${turn:---shared}" 9
	urgent=(chrt --rr 2) most_urgent=(chrt --rr 3)
	if ! chrt --rr --pid 1 $shell 2>/dev/null; then
		# shellcheck disable=SC2034 # for the tests
		urgent=(nice -n -5) most_urgent=(nice -n -15)
		renice -n -5 -p $shell >/dev/null || skip "needs the privilege to raise its priority"
	fi
	# shellcheck disable=SC2034 # for the tests
	planted=("${urgent[@]}" "$WORKLOADS/planted")
}

# For a test whose workload takes turns on a CPU. No other has a real-time priority meanwhile.
prepare_alone() {
	local shell=$BASHPID
	turn=--exclusive prepare
	chrt --other --pid 0 $shell
	urgent=(nice -n -15)
}

# Records and explains. Some virtual machines withhold events at times: that is tried again.
explain() {
	local try
	for try in 1 2 3 4 5; do
		wakechain record "$@" >printed 2>errors || [ "${may_fail:-}" ] || fail "$(cat errors)"
		wakechain explain --json >answer.json 2>errors || fail "$(cat errors)"
		jq -e '.total_ns / 10 > ([.causes[] | select(.text | test("not traced|unknown waker")).ns] | add // 0)
			and .trust.untraced_ns < .duration_ns / 5' answer.json >/dev/null && break
		echo "try $try had untraced time"
	done
	wakechain explain >answer 2>errors
	expect_json '([.causes[].ns] | add // 0) == .total_ns'
	expect_that "$(wc -l <answer) <= 44"
}

expect_json() { jq -e "$1" answer.json >/dev/null || fail "not so: $1: $(cat answer)"; }

# expect_first KIND THREAD [FUNCTION]
expect_first() {
	expect_json ".causes[0] | .kind == \"$1\" and (.thread | test(\"^($2)$\"))"
	[ -z "${3:-}" ] || expect_json ".causes[0].stack | index(\"$3\")"
}

has_threads() { (($(find "/proc/$1/task" -mindepth 1 -maxdepth 1 | wc -l) >= $2)); }

# expect_summary REGEX...
expect_summary() {
	local pattern
	jq -r .summary answer.json >summary
	for pattern; do grep -Eq -e "$pattern" summary || fail "no /$pattern/ in: $(cat answer)"; done
}

# start_ready COMMAND...: starts it, and waits for its first output. Its pid is $!.
start_ready() {
	local out
	out=$(mktemp -p .)
	spawn "${urgent[@]}" "$@" >"$out"
	wait_until test -s "$out"
}
