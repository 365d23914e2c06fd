# shellcheck shell=bash
# The wakechain program itself, and what all its verbs share.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

listed_verbs() { wakechain --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p' | sort; }

test_help_lists_the_verbs_that_are_built() {
	local programs=("$BUILD"/wakechain-*)
	expect_equal "$(listed_verbs)" "$(printf '%s\n' "${programs[@]##*/wakechain-}" | sort)"
	expect_status 2 wakechain
	expect_match stderr '^Usage: wakechain VERB'
}

test_every_verb_has_help_with_examples_and_overhead() {
	for verb in $(listed_verbs); do
		expect_status 0 wakechain help "$verb"
		expect_match stdout "^Usage: wakechain $verb"
		expect_match stdout '^Examples:$'
		expect_match stdout '^Overhead: '
		expect_equal "$(wakechain "$verb" -h)" "$(cat stdout)"
		expect_equal "$(wakechain "$verb" --version)" "$(wakechain --version)"
	done
}

test_an_unknown_flag_is_wrong_usage() {
	for verb in $(listed_verbs); do
		expect_status 2 wakechain "$verb" --no-such-flag
		expect_match stderr "^wakechain $verb: .*--no-such-flag"
		[ ! -s stdout ]
	done
}

test_a_mistyped_verb_gets_a_hint() {
	for pair in recrod:record colapse:collapse symbolise:symbolize sym:symbolize Dump:dump \
		stackcollapse-perf.pl:stackcollapse-perf; do
		expect_status 2 wakechain "${pair%:*}"
		expect_match stderr "did you mean .wakechain ${pair#*:}.\?"
	done
	expect_status 2 wakechain $'../\e[2Jxyzzy'
	expect_match stderr "'../\?\[2Jxyzzy' is not a verb; .wakechain --help. lists them"
	expect_status 2 wakechain -p 1
	expect_match stderr 'comes before any verb'
}

test_a_verb_that_is_not_built_says_so() {
	cp "$BUILD/wakechain" .
	expect_status 1 ./wakechain record -p 1
	expect_match stderr "'record' is not part of this build"
}

test_old_names_lead_to_their_verbs() {
	for pair in offcputime-bpfcc:offcputime runqslower:runqslower \
		stackcollapse-perf.pl:stackcollapse-perf stackcollapse-perf-sched.awk:stackcollapse-perf-sched; do
		ln -s "$BUILD/wakechain" "${pair%:*}"
		expect_status 0 "./${pair%:*}" --help
		expect_match stdout "^Usage: wakechain ${pair#*:} "
	done
}

test_messages_never_land_in_a_result_when_standard_error_is_closed() {
	head -c -1 "$TESTDATA/captures/relay-v1.data" >cut.data
	expect_status 0 wakechain report cut.data -o expected.svg
	expect_match stderr 'cut short'
	wakechain report cut.data -o out.svg <&- 2>&-
	cmp expected.svg out.svg
}

test_a_full_disk_leaves_an_earlier_result_and_no_litter() {
	unshare -m true 2>/dev/null || skip "needs a mount namespace: run as root"
	mkdir small
	export capture=$TESTDATA/captures/relay-v1.data
	expect_status 0 unshare -m sh -e /dev/stdin <<'END'
mount -t tmpfs -o size=4k none small
echo earlier >small/out.html
wakechain report "$capture" -o small/out.html || echo "status $?"
ls -A small
cat small/out.html
END
	expect_match stderr 'cannot write small/out.html: No space left on device'
	expect_equal "$(xargs <stdout)" 'status 1 out.html earlier'
}

test_a_file_size_limit_is_an_error_with_a_message() {
	ulimit -f 4
	expect_status 1 wakechain report "$TESTDATA/captures/relay-v1.data" -o out.html
	expect_match stderr 'cannot write out.html: File too large'
	[ ! -e out.html ]
}
