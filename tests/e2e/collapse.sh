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
	for shape in pairs sleepers queue tangle crowd; do
		read -r off_cpu timer < <("$BUILD/bench/make-capture" "$shape" 200 20000 capture)
		wakechain collapse capture --unit ns --budget 8M >folded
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
	for words in --nope '--view all' '--depth 0' '--depth x' '--unit ms' '--budget big' '--state Q' '--min 10' \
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
	wakechain collapse named --lines | diff - with-lines
}

# Adds up folded lines by what a sed script leaves of them.
totals_by() {
	sed -E "$2" "$1" | awk '{ value = $NF; $NF = ""; sum[$0] += value }
		END { for (key in sum) printf "%s%.0f\n", key, sum[key] }' | sort
}

test_a_budget_shortens_the_light_chains_and_keeps_the_totals() {
	"$BUILD/bench/make-capture" crowd 16 3000 capture >/dev/null
	expect_status 0 wakechain collapse capture --unit ns --brief --budget 0
	mv stdout whole
	expect_no_match stderr 'more waits'
	local size
	size=$(wc -c <whole)
	wakechain collapse capture --unit ns --brief --budget "$size" | cmp - whole

	expect_status 0 wakechain collapse capture --unit ns --brief --budget $((size / 2))
	mv stdout short
	expect_that "$(wc -c <short) <= $size / 2"
	expect_match short ';--;worker-#;--;\[more waits\];--;worker-#;--;'
	local percent
	percent=$(sed -n 's/.*: \([0-9.]*\)% of the time .*more waits.*/\1/p' stderr)
	expect_that "($percent - 100 * $(total short 'more waits') / $(total short))^2 <= 0.01"
	wakechain collapse capture --unit ns --brief --budget $((size / 2)) | cmp - short

	# A line that stays whole has its exact value, and the heaviest long ones do stay.
	expect_equal "$(grep -cxFf whole short)" "$(grep -cvF '[more waits]' short)"
	grep -E '(;--;.*){4}' whole | awk '{ print $NF, $0 }' | sort -rn | sed -n '1,20s/[0-9]* //p' >heavy
	expect_equal "$(grep -cxFf heavy short)" 20

	# By own stack, by direct waker, and by last waker with what that was doing.
	local by
	for by in 's/;--;.* / /' 's/(;--;[^;]*);--;.* / \1 /' 's/.*;--;((worker-#|helper);--;)/\1/'; do
		diff <(totals_by whole "$by") <(totals_by short "$by")
	done
}

test_the_worked_example_of_the_budget() {
	lines nested --thread web --budget 1 >short
	diff - short <<-END
		web;read;--;write;db;--;[more waits];--;log;--;[running] 3000
		web;read;--;write;db;--;[more waits];--;log;--;fsync;--;blk_done;[irq:block] 2000
		web;read;--;write;db;--;[running] 4000
	END
	expect_status 0 wakechain collapse "$CHAINS/nested.txt" --thread web --budget 200
	expect_match stdout 'mutex_unlock;log;--;\[running\] 3000'
	expect_match stderr ' 22\.2% of the time'
}

test_shortened_lines_keep_their_marker_with_any_frames_and_in_pictures() {
	"$BUILD/bench/make-capture" crowd 16 3000 capture >/dev/null
	local option
	for option in -U -K --brief; do
		wakechain collapse capture --budget 1 "$option" >short
		expect_match short ';--;\[more waits\];--;helper;--;'
	done
	wakechain collapse capture --budget 1 >short
	wakechain report short -o from-lines.svg
	expect_match from-lines.svg '\[more waits\]'
	wakechain report capture --budget 1 -o from-capture.svg
	expect_match from-capture.svg '\[more waits\]'
}
