# shellcheck shell=bash
# A capture of each released format version, which every later release must open whole.
source "$ROOT/tests/lib.sh"

test_every_released_format_still_opens() {
	local capture
	for capture in "$TESTDATA"/captures/*-v[0-9]*.data; do
		wakechain collapse "$capture" --view wall --unit ns 2>notes | diff "${capture%.data}.wall.folded" -
		expect_no_match notes 'cut|damaged|lost'
		wakechain dump "$capture" | tail -n 1 | grep -q ' end '
	done
}

test_version_1_holds_the_relays_25_sleeps_of_20_ms() {
	wakechain collapse "$TESTDATA/captures/relay-v1.data" >chain
	local explained
	explained=$(total chain '^client;.*;proxy;--;.*;courier;--;.*;backend;--;.*;slow_lookup;.*\[irq:timer\] ')
	expect_that "$explained >= 0.95 * 500000 && $explained <= 1.02 * 500000"
}
