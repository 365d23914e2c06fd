# shellcheck shell=bash
# What the tests of language runtimes share. Source it after tests/lib.sh and tests/explain.sh.
export PROGRAMS=$TESTDATA/runtimes

# own_frames SUFFIX: of the folded lines on standard input, the frames with such a source file.
own_frames() {
	sed 's/ [0-9]*$//' | awk -F ';' -v source="$1:[0-9]+\$" '{
		kept = ""
		for (i = 2; i <= NF; i++) if ($i ~ source) kept = kept (kept ? ";" : "") $i
		print kept }' | sort -u
}

# expect_same_stacks FILE SUFFIX: the lines in `sleeps` have just the stacks that FILE lists.
# No withheld event explains a wrong stack, so that has a status which tests/run never tries again.
expect_same_stacks() {
	diff <(sort -u "$1") <(own_frames "$2" <sleeps) >differences && return
	head -n 20 differences >&2
	! grep -q '^>' differences || exit 2
	exit 1
}

# expect_witnessed FILE SUFFIX REGEX: the sleeps that match have just the stacks that FILE lists.
expect_witnessed() {
	wakechain collapse --view offcpu --lines --unit ns 2>errors | grep -E -e "$3" >sleeps
	expect_same_stacks "$1" "$2"
	[ -n "${may_truncate:-}" ] || expect_no_match sleeps '\[truncated\]'
}

# explain_kitchen TROUBLE: `kitchen` has the command. The trouble has begun before the recording does.
explain_kitchen() {
	# shellcheck disable=SC2154 # the test's own
	start_ready "${kitchen[@]}" "$1"
	local cook=$!
	sleep 0.1
	explain ${record_flag:+"$record_flag"} -p $cook -d 0.8
	end_job $cook
}

# at WORD: a pattern for "(FILE:LINE)", of the line in `kitchen_source` whose comment is "line: WORD".
# shellcheck disable=SC2154 # the test's own
at() { echo "\\($kitchen_source:$(grep -n "line: $1\$" "$PROGRAMS/$kitchen_source" | cut -d : -f 1)\\)"; }

has_lines() { (($(wc -l <"$1") >= $2)); }
