#!/usr/bin/env bash
# Draws 100,000 distinct folded lines, and opens the page in headless Chromium.
source "$(dirname "$0")/lib.bash"

# Chains of one to four hops, drawn from 2,000 stacks of 10 to 25 frames.
make_chains() {
	awk 'function pick(n) { return int(rand() * rand() * n) }
	BEGIN {
		srand(1)
		for (i = 0; i < 2000; i++)
			for (depth = 10 + pick(16); depth--;)
				stack[i] = stack[i] ";function_" depth "_" pick(1 + length(stack[i]) / 20)
		while (lines < 100000) {
			line = "thread_" pick(40) stack[pick(2000)]
			for (hops = 1 + pick(4); hops--;)
				line = line ";--" stack[pick(50)] ";thread_" pick(40) ";--" stack[pick(2000)]
			if (!seen[line]++)
				print line (lines++ % 2 ? ";[running]" : ";--;blk_done;[irq:block]"), 1 + pick(9000)
		}
	}'
}

# A CPU profile whose stacks of 30 frames hardly share any.
make_samples() {
	awk 'BEGIN {
		srand(2)
		for (i = 0; i < 100000; i++) {
			for (depth = 0; depth < 29; depth++)
				printf "function_%d;", rand() * rand() * (1 + depth ^ 3)
			print "leaf_" i, 1 + int(rand() * 100)
		}
	}'
}

for input in chains samples; do
	"make_$input" >"$input"
	contender page wakechain report "$input" --full --keep-idle -o page.html
	contender svg wakechain report "$input" --full --keep-idle -o graph.svg
	if peer inferno-flamegraph; then contender inferno inferno-flamegraph "$input"; fi
	if peer flamegraph.pl; then contender perl flamegraph.pl "$input"; fi
	race 3
	expect_equal "$(sed -n 's/.*<title>all (\([0-9,]*\), .*/\1/p' graph.svg | tr -d ,)" "$(total "$input")"

	table "Drawing 100,000 lines of $input ($(($(wc -c <"$input") >> 20)) MB)"
	row 'seconds to write the page' "$(wall page)"
	row 'size of the page, MB' "$(calc "$(wc -c <page.html) / 2 ^ 20")"
	row 'seconds to write the SVG' "$(wall svg)"
	[ ! -e inferno.times ] || row 'times as fast as inferno' "$(ratio "$(wall inferno)" "$(wall svg)")"
	[ ! -e perl.times ] || row 'times as fast as flamegraph.pl' "$(ratio "$(wall perl)" "$(wall svg)")"
	page_rows page.html
	[ ! -e browser ] || expect_equal "$(cut -d ' ' -f 4 browser | sort -u)" "$(total "$input")"
done
