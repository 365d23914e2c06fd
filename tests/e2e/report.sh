# shellcheck shell=bash
source "$ROOT/tests/lib.sh"

# web waits 10 ms for db, which spends 5 ms of that on the disk. backup has the CPU meanwhile.
trace=$TESTDATA/report/web-db.txt

# boxes FILE: each box of an SVG flame graph as "ROLE LABEL (VALUE, SHARE)".
boxes() { sed -n 's|^<g class="\([a-z]*\)"><title>\([^<]*\)</title>.*|\1 \2|p' "$1"; }

test_a_flame_graph_has_each_role_with_its_time() {
	wakechain report "$trace" --thread web --keep-idle -o out.svg
	boxes out.svg >found
	diff - found <<-EOF
		all all (11.0 ms, 100.00%)
		thread web (11.0 ms, 100.00%)
		sleep main (11.0 ms, 100.00%)
		sleep query (11.0 ms, 100.00%)
		sleep read (11.0 ms, 100.00%)
		waker woken by db (10.0 ms, 90.91%)
		runnable CPU queue [runnable] (1.00 ms, 9.09%)
		sleep main (5.00 ms, 45.45%)
		cpu on CPU [running] (4.00 ms, 36.36%)
		runnable CPU queue [runnable] (1.00 ms, 9.09%)
		sleep commit (5.00 ms, 45.45%)
		sleep fsync (5.00 ms, 45.45%)
		interrupt disk [irq:block] (5.00 ms, 45.45%)
	EOF
}

test_boxes_lie_side_by_side_under_their_caller() {
	printf 'a;narrow 1\na;wide 2\na 1\n' | wakechain report - -o out.svg
	expect_match out.svg '>wide \(2, .*<rect x="12.0" y="138" width="587.0"'
	expect_match out.svg '>narrow \(1, .*<rect x="600.0" y="138" width="293.0"'
}

test_view_options_shape_the_flame_graph() {
	wakechain report "$trace" --keep-idle --full -o full.svg
	expect_match <(boxes full.svg) '^wake reply \(10.0 ms'
	wakechain report "$trace" --view cpu --tid -o cpu.svg
	expect_match <(boxes cpu.svg) '^thread backup-30 \(11.0 ms'
	expect_no_match cpu.svg 'class="sleep"'
}

test_folded_chains_draw_as_their_trace_does() {
	wakechain collapse "$trace" >chains.folded
	for detail in --brief --full; do
		wakechain report "$trace" --keep-idle --match fsync "$detail" -o trace.svg
		wakechain report chains.folded --keep-idle --match fsync "$detail" --unit us -o folded.svg
		diff <(boxes trace.svg) <(boxes folded.svg)
	done
}

test_a_picture_shows_what_its_budget_shortened() {
	local queue=("$TESTDATA/chains/queue.txt" --keep-repeats --full)
	expect_status 0 wakechain report "${queue[@]}" -o whole.svg
	expect_no_match whole.svg 'more waits|shortened chains'
	expect_no_match stderr 'more waits'

	# Of the queue's 36 ms of waiting, 12 ms are in chains of two hops or more.
	expect_status 0 wakechain report "${queue[@]}" --keep-idle --budget 1 -o short.svg
	expect_match stderr '33.3% of the time .*\[more waits\]'
	expect_match short.svg 'time in shortened chains: 33%<'
	expect_match <(boxes short.svg) '^all all \(36.0 ms'
	expect_match <(boxes short.svg) '^more \[more waits\] \(12.0 ms'
	expect_status 0 wakechain report "${queue[@]}" --keep-idle --budget 1 -o short.html
	expect_match stderr '33.3% of the time'
	expect_status 0 wakechain report "${queue[@]}" --budget 1 --view offcpu -o short.html
	expect_no_match stderr 'more waits'
}

test_other_tools_lines_keep_every_frame_however_saved() {
	printf 'main;schedule 1.5\nmain;work 3\n' >clean
	wakechain report clean -o clean.svg
	expect_match <(boxes clean.svg) '^plain schedule \(1.5, 33.33%\)'
	printf '\xef\xbb\xbfProfile of 2025\r\n\r\nmain;schedule 1.5\r\nmain;work 3' | gzip >saved
	expect_status 0 wakechain report saved -o saved.svg
	expect_match stderr 'saved: skipped 1 line .* from line 1'
	diff <(boxes clean.svg) <(boxes saved.svg)
}

test_names_stay_text_in_svg() {
	need xmllint jq
	{
		cat "$TESTDATA/report/hostile.folded"
		printf 'bad\xff\x01\xef\xbf\xbf;%s 40\n' "$(printf '語%.0s' {1..300})"
	} >'<&>'
	wakechain report '<&>' --keep-idle -o out.svg
	xmllint --xpath '//*[local-name() = "title"]/text()' out.svg >titles
	expect_match titles '^&lt;img src=x onerror=alert\(2\)&gt; \(30,'
	expect_equal "$(xmllint --xpath 'count(//*[local-name() = "script"])' out.svg)" 1
	xmllint --xpath 'string(//*[@id = "data"])' out.svg | jq -r '.boxes[][2]' >names
	expect_match names '\]\]>$'
}

test_a_very_deep_stack_is_drawn() {
	seq -s ';' 50000 | sed 's/$/ 1/' | wakechain report - -o out.svg
	expect_equal "$(boxes out.svg | wc -l)" 50001
}

test_an_empty_picture_says_why() {
	expect_status 0 wakechain report "$trace" --thread nobody -o out.html
	expect_match stderr 'nothing to show: .*--thread'
	expect_status 0 wakechain report - -o out.svg <<<'a;b 0'
	expect_match stderr 'every value is 0'
}

test_wrong_usage_is_refused() {
	expect_status 2 wakechain report "$trace"
	expect_status 2 wakechain report "$trace" -o out.png
	expect_match stderr '\.html or \.svg'
	echo 'a;b 1' >in.html
	expect_status 2 wakechain report in.html --min 1ms -o out.html
	expect_match stderr 'folded lines, and --min needs a capture'
	expect_status 2 wakechain report in.html --budget 1M -o out.html
	expect_status 2 wakechain report in.html -o ./in.html
	expect_equal "$(cat in.html)" 'a;b 1'
}

test_a_failure_leaves_the_earlier_report() {
	echo earlier >out.html
	printf 'a;b 1\na;c 1,5\n' >doubtful
	expect_status 1 wakechain report doubtful -o out.html
	expect_match stderr "doubtful:2: '1,5' is not a value"
	expect_status 1 wakechain report missing -o out.html
	(trap '' XFSZ && ulimit -f 4 && expect_status 1 wakechain report "$trace" -o out.html)
	expect_match stderr 'out.html.*too large'
	expect_equal "$(cat out.html)" earlier
	expect_equal "$(echo .[!.]* *)" '.[!.]* doubtful out.html stderr stdout'
}

test_the_page_works_in_a_browser() {
	need chromium node
	wakechain report "$trace" --keep-idle -o trace.html
	wakechain report "$TESTDATA/report/hostile.folded" --keep-idle -o hostile.html
	wakechain report "$TESTDATA/report/idle.folded" --unit us -o idle.html
	{
		seq -f 'main;leaf%g 1' 5000
		echo "main;$(seq -s ';' 2000) 5000"
	} | wakechain report - -o large.html
	printf 'web;read;--;proxy;--;%s\n' '[more waits];--;db;--;sort;[running] 3' '[running] 1' |
		wakechain report - -o shortened.html
	printf '%s;read;--;[irq:block] %s\n' as 2 bash 20 | wakechain report - --keep-idle -o namesakes.html
	wakechain report "$trace" --thread web --min 1ms -o filtered.html
	wakechain report "$TESTDATA/chains/queue.txt" --tid --keep-idle -o tid.html
	wakechain report "$trace" --keep-idle -o trace.svg
	wakechain report "$TESTDATA/report/hostile.folded" --keep-idle -o hostile.svg
	node "$ROOT/tests/page/page_test.js"
}

test_the_figures_of_a_commands_page_are_those_of_collapse_and_explain() {
	need chromium node cc make
	need_bpf
	local name
	for name in small large; do echo "int $name(void) { return 1; }" >$name.c; done
	seq -f 'int f%g(int *v, int n) { while (n--) v[n] /= n + 1; return *v; }' 40 >>large.c
	wakechain record -- make -j2 CFLAGS=-O2 small.o large.o
	node "$ROOT/tests/page/figures_test.js" wakechain.data 'cc1 large\.c \(pid'
}
