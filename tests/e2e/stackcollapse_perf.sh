# shellcheck shell=bash
# wakechain stackcollapse-perf, and through it the reading of perf's text.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

CASES=$TESTDATA/perf/cases

fold() { wakechain stackcollapse-perf "$@"; }

# sample NAME FRAME...: one sample of weight 1. Frames are "symbol (module)", leaf first.
sample() {
	printf '%s  4100/4101  [001]   310.000100:          1 cycles: \n' "$1"
	[ $# -eq 1 ] || printf '\t            2210 %s\n' "${@:2}"
	echo
}

# many_samples COUNT: stacks that often repeat, with and without call graphs. The right lines go to
# the file expected.
many_samples() {
	awk -v count="$1" 'BEGIN {
		srand(1)
		for (i = 0; i < count; i++) {
			name = "job " int(rand() * 5)
			depth = int(i / 3000) % 2 ? 0 : 1 + int(rand() * 6)
			printf "%*s %5d [000] %5d.%06d: %10d cycles: ", depth ? 0 : 16, name, 7, i, i, i + 1
			stack = ""
			for (d = 0; d < depth || !d; d++) {
				f = int(rand() * 4)
				printf "%s%16x step%d+0x%x (/opt/kiln)", depth ? "\n\t" : " ", 4096 + f, f, d ? 8 : i % 3
				stack = ";step" f stack
			}
			print depth ? "\n" : ""
			sub(/ /, "_", name)
			sum[name stack] += i + 1
		}
		for (line in sum) printf "%s %.0f\n", line, sum[line] >"unsorted"
	}'
	sort unsorted >expected
}

test_reported_cases() {
	local name flags count=0
	while IFS=$'\t' read -r name flags _; do
		# shellcheck disable=SC2086 # several flags, or none
		fold ${flags#-} "$CASES/$name.txt" | diff - "$CASES/$name.folded"
		count=$((count + 1))
	done < <(tail -n +2 "$CASES/INDEX.tsv" | sed 's/\t--/\t---/')
	expect_equal $count 17
}

test_flamegraph_corpus() {
	need_shared
	local path name count=0
	for path in "$SHARED"/perf-text/corpus/expected/*.folded; do
		name=$(basename "$path" .folded)
		fold "--${name##*.}" "$SHARED/perf-text/corpus/${name%.*}.txt" 2>stderr | cmp - "$path"
		expect_no_match stderr unreadable
		count=$((count + 1))
	done
	expect_equal $count 78
}

test_saving_a_file_changes_nothing() {
	local name
	for name in comm-trailing-number no-callchain header-no-timestamp no-dso-field; do
		sed 's/$/\r/' "$CASES/$name.txt" >crlf
		tr '\n' '\r' <"$CASES/$name.txt" >lone-cr
		{ printf '\xef\xbb\xbf' && cat "$CASES/$name.txt"; } >bom
		printf %s "$(cat "$CASES/$name.txt")" >unended
		sed 's/ *$//' "$CASES/$name.txt" >trimmed
		expand "$CASES/$name.txt" >untabbed
		gzip <crlf >packed
		for file in crlf lone-cr bom unended trimmed untabbed packed; do
			expect_status 0 fold $file
			diff stdout "$CASES/$name.folded" || fail "$name, $file"
			expect_equal "$(cat stderr)" ''
		done
	done
}

test_zstd_from_a_pipe() {
	need zstd
	zstd <"$CASES/go-methods.txt" | fold | diff - "$CASES/go-methods.folded"
}

test_threads_and_pipes_give_the_same_lines() {
	many_samples 20000 >in.txt
	expect_that "$(wc -c <in.txt) > 2000000"
	for threads in 1 2 7; do
		fold --threads $threads in.txt | cmp - expected
		sed 's/$/\r/' in.txt | fold --threads $threads | cmp - expected
	done
	expect_status 2 fold --threads 0 in.txt
}

test_unreadable_lines_are_counted_and_the_first_shown() {
	many_samples 9000 >in.txt
	local lines
	lines=$(wc -l <in.txt)
	printf 'Error 12 occurred: \e[31mred\nshort\n' >>in.txt
	sample kiln 'fire (/opt/kiln)' | sed '2a !damaged' >>in.txt
	echo 'kiln;fire 1' >>expected
	expect_status 0 fold --threads 3 in.txt
	cmp stdout expected
	expect_match stderr "in.txt: skipped 3 unreadable lines; the first is line $((lines + 1)): Error 12 occurred: \?\[31mred"
}

test_a_title_is_no_part_of_a_name() {
	{ echo 'My run' && sample kiln 'fire (/opt/kiln)'; } >in.txt
	expect_equal "$(fold in.txt)" 'kiln;fire 1'
}

test_names_hold_anything() {
	local name
	for name in 'q 12 3.500: x' '[io] 3/4 [007]' x '' '#1' 'a;b' -- $'echoed\n' $'\tdd'; do
		sample "$name" 'fire (/opt/kiln)'
	done >in.txt
	expect_status 0 fold in.txt
	expect_equal "$(cut -d ';' -f 1 stdout | xargs)" \
		'#1 [--] [io]_3/4_[007] [unnamed] a:b dd echoed? q_12_3.500:_x x'
	expect_equal "$(cat stderr)" ''
}

test_frames_keep_their_names() {
	sample kiln 'Less::operator()(int) const+0x4 (/opt/kiln)' '(anonymous namespace)::stir(int) (/opt/kiln)' \
		'[unknown] (/opt/kiln (deleted))' '[unknown] ([unknown])' >in.txt
	expect_equal "$(fold in.txt)" 'kiln;[unknown];[kiln];(anonymous namespace)::stir;Less::operator() 1'
	expect_equal "$(fold -pid -addrs in.txt | cut -d ';' -f -3)" 'kiln-4100;[unknown <2210>];[kiln <2210>]'
}

test_the_first_frame_may_stand_for_several() {
	sample java 'La/B;::c->La/B;::d (/tmp/perf-1.map)' >once.txt
	expect_equal "$(fold once.txt once.txt)" 'java;a/B:::c;a/B:::d_[i] 2'
	expect_equal "$(cat once.txt once.txt | fold)" 'java;a/B:::c;a/B:::d_[i] 2'
}

test_frames_that_differ_only_where_the_caches_do_not_hash() {
	local end=-a-name-that-fills-the-hashed-bytes.so
	for _ in 1 2 3 4; do
		sample kiln "[unknown] (/a$end)" && sample kiln "[unknown] (/b$end)"
		sample kiln 'g+0x1 (x)+0x4 (/opt/kiln)' && sample kiln 'g+0x2 (x)+0x4 (/opt/kiln)'
	done | fold >out
	diff - out <<END
kiln;[a$end] 4
kiln;[b$end] 4
kiln;g+0x1  4
kiln;g+0x2  4
END
}

test_source_lines() {
	cat >in.txt <<END
kiln  4101   310.000100:          1 cycles:
	ffffffff814f9302 up_write+0x32 ([kernel.kallsyms])
  [kernel.kallsyms][ffffffff814f9302]
	            1191 inner+0x18
  oven.h:5 (inlined)
	            1191 fire+0x18 (/opt/kiln)
  oven.c:6
	            1000 [unknown] ([unknown])

            kiln  4101   310.000200:          1 cycles:      55d0c0002210 fire+0x10 (/opt/kiln)
  oven.c:4
END
	expect_status 0 fold in.txt in.txt
	expect_equal "$(cat stdout stderr)" $'kiln;[unknown];fire;inner;up_write 2\nkiln;fire 2'
	expect_equal "$(fold --srcline in.txt)" \
		$'kiln;[unknown];fire:oven.c:6;inner:oven.h:5;up_write 1\nkiln;fire:oven.c:4 1'
}

test_fields_after_the_stack_are_not_frames() {
	cat >in.txt <<END
kiln  4101   310.000100: PERF_RECORD_NAMESPACES 1/1 - nr_namespaces: 7
		[0/net: 7/0xeffffff9, 1/uts: 7/0xeffffffe]
PERF_RECORD_FINISHED_ROUND
kiln  4101   310.000100:          1 page-faults:     55a28a4c2038 table+0x0 (/opt/kiln)
	            1191 fire+0x18 (/opt/kiln)
 ABI:2    AX:0x42532
|6        void fire(void)
kiln  4101   310.000200:          1 page-faults:
	            1191 fire+0x18 (/opt/kiln)
       1234ab000 4K
            kiln  4101   310.000300:          1 page-faults:     55a28a4c2038 table+0x0 (/opt/kiln)     55d0c0002210 fire+0x10 (/opt/kiln) ilen: 1 insn: 90       1234ab000 4K
END
	expect_status 0 fold in.txt
	expect_equal "$(cat stdout stderr)" 'kiln;fire 3'
}

test_a_payload_may_end_in_a_newline() {
	sample kiln 'fire (/opt/kiln)' | sed 's/cycles: /printk:console: hot\n/' >in.txt
	expect_status 0 fold in.txt
	expect_equal "$(cat stdout stderr)" 'kiln;fire 1'
}

test_inlined_functions_come_from_the_symbolizer() {
	need cc nm
	cat >oven.c <<END
volatile int heat;
static inline __attribute__((always_inline)) void stoke(void) { heat = 1; }
void fire(void) { stoke(); }
int main(void) { return 0; }
END
	cc -O1 -g -fcf-protection=none oven.c -o oven || cc -O1 -g oven.c -o oven
	local address
	address=$(nm oven | awk '$3 == "fire" { print $1 }')
	sample oven 'write ([kernel.kallsyms])' "fire+0x0 ($PWD/oven)" 'main+0x4 (/no/such/file)' |
		sed "/fire/s/ *2210/$address/" >in.txt
	expect_equal "$(fold --inline in.txt)" 'oven;main;fire;stoke;write 1'
	expect_equal "$(fold --inline --context in.txt)" 'oven;main;fire:oven.c:3;stoke:oven.c:2;write 1'
	sed "/fire/i\\\\t$address stoke+0x0 (inlined)" in.txt >inlined.txt
	expect_equal "$(fold --inline inlined.txt)" 'oven;main;fire;stoke;write 1'
}

test_an_empty_result_says_why() {
	expect_status 0 fold --event-filter=cycles "$CASES/period-weight.txt"
	expect_match stderr 'no samples of cycles; the input has cycles:u, instructions:u'
	grep sched_switch "$CASES/stackless-events-between.txt" >in.txt
	expect_status 0 fold in.txt
	expect_match stderr 'perf record -g'
	expect_status 0 fold /dev/null
	expect_match stderr 'no samples'
}

test_foreign_input_is_refused() {
	printf 'PERFILE2h\0\0\0' >'my perf.data'
	expect_status 1 fold 'my perf.data'
	expect_match stderr "perf script .*-i 'my perf.data'"
	expect_status 1 fold "$CASES/go-methods.folded"
	expect_match stderr 'not the text that .perf script. prints; line 1'
	printf '\xff\xfek\0' >wide.txt
	expect_status 1 fold wide.txt
	expect_match stderr iconv
	expect_status 1 fold missing.txt
	many_samples 3000 | gzip >whole.gz
	head -c 9000 whole.gz >cut.gz
	expect_status 1 fold cut.gz
	expect_equal "$(cat stdout)" ''
}

test_limits() {
	deep() { sample kiln | head -n 1 && awk -v n="$1" 'BEGIN { while (n--) print "\t1 f" }'; }
	expect_equal "$(deep 100000 | fold | wc -c)" $((4 + 2 * 100000 + 3))
	expect_status 1 fold <(sample kiln && deep 100001)
	expect_match stderr 'line 3: a stack of more than 100,000 frames'
	expect_status 1 fold <(sample kiln && tr '\0' x </dev/zero)
	expect_match stderr 'line 3: a line of more than 1 MiB'
	expect_status 1 fold <(deep 0 && yes $'\t1 '"$(printf '%01000d' 0)")
	expect_match stderr 'line 1: a record of more than 32 MiB'
}

test_the_installed_perf_with_many_field_sets() {
	need perf
	perf record -q -g -e cpu-clock:u -c 200000 -o perf.data -- awk 'BEGIN { while (++i < 500000); }' \
		2>stderr || skip "perf cannot record here"
	perf script -i perf.data | fold >expected
	expect_match expected '^awk;'
	local fields
	for fields in +pid +misc -time -event -time,-event -tid '+pid --ns --header --show-task-events'; do
		# shellcheck disable=SC2086 # it may hold more options
		perf script -i perf.data -F $fields >in.txt
		expect_status 0 fold in.txt
		cmp stdout expected || fail "-F $fields"
		expect_equal "$(cat stderr)" ''
	done
}
