# shellcheck shell=bash
# wakechain collapse, as a command. The rules themselves are tested in tests/unit/chains_test.c.
source "$ROOT/tests/lib.sh"
CHAINS=$TESTDATA/chains

lines() { wakechain collapse "$CHAINS/$1.txt" "${@:2}" 2>/dev/null; }

test_worked_examples_give_their_lines_in_every_view() {
	local expected name kind option
	for expected in "$CHAINS"/*.folded; do
		IFS=. read -r name kind _ <<<"${expected##*/}"
		option=--view=$kind
		[ "$kind" != keep-repeats ] || option=--keep-repeats
		lines "$name" "$option" | diff - "$expected"
	done
}

test_options_shape_the_lines() {
	lines queue --keep-repeats --depth 1 | diff - "$CHAINS/queue.wake.folded"
	expect_equal "$(lines fork --brief --depth 2 --tid --unit ns --thread sink | head -n 1)" \
		'sink-10;main;read;--;source-21;--;[not started];--;shell-20 3000000'
	expect_equal "$(lines fork --view cpu --thread 21)" 'source;[running] 4000'
}

test_filters_choose_waits() {
	offcpu() { lines gaps --view offcpu "$@" | sed 's/early;main;//' | paste -s -d ,; }
	expect_equal "$(offcpu --match pol --match wait)" 'poll 4000,wait 990'
	expect_equal "$(offcpu --match pol --match wait --min 1ms)" 'poll 4000'
	expect_equal "$(offcpu --max 1ms --max 10us)" 'wait 990'
	expect_equal "$(offcpu --from 0.006 --to 0.0085)" 'poll 1000,read 500'
	expect_equal "$(offcpu --state D,S --thread 10 --thread nobody)" 'poll 4000,read 4000,wait 990'
}

test_user_and_kernel_frames_can_be_kept_apart() {
	"$BUILD/bench/make-capture" pairs 2 100 capture >/dev/null
	wakechain collapse capture -U >user
	wakechain collapse capture -K >kernel
	expect_match user 'function_41;function_1;--;function_40;'
	expect_no_match user 'function_5[0-9]|hrtimer'
	expect_match kernel 'hrtimer_wakeup;asm_sysvec_timer;\[irq:timer\]'
	expect_no_match kernel 'function_4[0-8]'
}

test_generated_captures_add_up() {
	local shape off_cpu timer
	for shape in pairs sleepers queue tangle; do
		read -r off_cpu timer < <("$BUILD/bench/make-capture" "$shape" 200 20000 capture)
		wakechain collapse capture --unit ns >folded
		expect_equal "$(total folded) $(total folded irq:timer)" "$off_cpu $timer"
		expect_no_match folded 'worker-[0-9]'
	done
}

test_an_empty_result_says_why() {
	why() {
		expect_status 0 wakechain collapse "$CHAINS/gaps.txt" "${@:2}"
		expect_equal "$(cat stdout)" ''
		expect_match stderr "no lines: .*$1"
	}
	why 'whole name or id' --thread earl
	why 'frame with that text' --match fsync
	why 'as long as --min' --min 1s
	why 'as short as --max' --max 1us
	why 'state D' --state D
	why 'lasts only 14' --from 100
	why 'filters together' --match wait --min 2ms
	why 'try --unit ns' --from 0.004 --to 0.0040001
}

test_untraced_time_is_reported() {
	expect_status 0 wakechain collapse "$CHAINS/gaps.txt"
	expect_match stderr '14(\.0)? ms .* untraced'
}

test_input_is_the_file_else_standard_input_else_the_capture_here() {
	"$BUILD/bench/make-capture" pairs 2 100 wakechain.data >/dev/null
	wakechain collapse >from-capture
	expect_match from-capture '^worker-#;'
	wakechain collapse <"$CHAINS/fork.txt" | diff - "$CHAINS/fork.chain.folded"
	gzip <"$CHAINS/fork.txt" | wakechain collapse | diff - "$CHAINS/fork.chain.folded"
	gzip <wakechain.data | wakechain collapse - | diff - from-capture
	wakechain collapse wakechain.data <"$CHAINS/fork.txt" | diff - from-capture
	# A pipeline whose first command failed must not show an old capture.
	true | expect_status 1 wakechain collapse
	expect_match stderr 'standard input is empty'
	expect_match stderr 'wakechain collapse wakechain.data'
}

test_bad_files_fail_with_their_name() {
	: >empty
	head -c 4096 "$BUILD/wakechain" >foreign
	"$BUILD/bench/make-capture" pairs 2 100 capture >/dev/null
	head -c 12 capture >stub
	mkdir folder
	local file
	for file in missing empty foreign stub folder; do
		expect_status 1 wakechain collapse "$file"
		expect_match stderr "^wakechain collapse: .*$file"
		expect_equal "$(cat stdout)" ''
	done
	expect_status 1 wakechain collapse
	expect_match stderr 'wakechain.data.*No such file'
}

test_a_cut_capture_gives_its_whole_blocks_and_a_warning() {
	"$BUILD/bench/make-capture" pairs 2 300000 capture >/dev/null
	head -c -100 capture >short
	wakechain collapse capture >whole
	expect_status 0 wakechain collapse short
	expect_match stderr 'warning: short: .* cut short'
	expect_that "$(total stdout) > 0 && $(total stdout) < $(total whole)"

	head -c 3000 "$TESTDATA/captures/relay-v1.data" >stump
	expect_status 1 wakechain collapse stump
	expect_match stderr 'stump: block 2 is cut short; .* no event is left; copy or record it again'
}

test_wrong_usage_has_status_2() {
	local words
	for words in --nope '--view all' '--depth 0' '--depth x' '--unit ms' '--state Q' '--min 10' \
		'--from x' '--from 2 --to 1' '--min 2s --max 1s' '-U -K' 'one two'; do
		# shellcheck disable=SC2086 # the words are to be split
		expect_status 2 wakechain collapse $words
	done
}

test_a_failed_write_is_a_failure() {
	to_full() { "$@" >/dev/full; }
	expect_status 1 to_full wakechain collapse "$CHAINS/fork.txt"
}

test_a_capture_without_names_gets_them_on_the_way() {
	need_bpf
	wakechain record -o raw -- "$WORKLOADS/relay" >/dev/null
	cp raw before
	wakechain symbolize raw -o named
	wakechain collapse named >expected
	expect_match expected ';main;.*\[irq:timer\]'
	wakechain collapse raw | diff - expected
	gzip <raw | wakechain collapse | diff - expected
	cmp raw before
	wakechain collapse raw --lines >with-lines
	expect_match with-lines ';main:relay\.c:[0-9]+;'
	expect_status 0 wakechain collapse named --lines
	expect_match stderr 'already has names'
}
