# shellcheck shell=bash
# Earlier results survive failures, recordings keep out of each other's way, and signals always work.
source "$ROOT/tests/lib.sh"

make_earlier_results() {
	mkdir results
	echo second >results/out
	echo first >results/out.old
	echo page >results/page.html
}

expect_earlier_results() {
	expect_equal "$(ls -A results)" $'out\nout.old\npage.html'
	expect_equal "$(cat results/* | xargs)" 'second first page'
}

test_what_never_began_replaces_nothing() {
	need_bpf
	need setpriv
	make_earlier_results
	: >not-executable
	printf '#!/no/such/interpreter\n' >script
	chmod +x script
	local tool
	for tool in 'record -o' 'offcputime -o' 'runqslower -o' 'run -o results/page.html --capture'; do
		# shellcheck disable=SC2086 # several words
		set -- wakechain $tool results/out
		expect_status 127 "$@" -- ./typo
		expect_status 127 "$@" -- ./script
		expect_status 126 "$@" -- ./not-executable
		expect_status 1 "$@" -p 2147483646
		[ "$EUID" != 0 ] || expect_status 125 setpriv --bounding-set=-all "$@" -- true
		expect_earlier_results
	done
	wakechain record -o results/out -- true
	expect_equal "$(cat results/out.old)" second
}

test_a_capture_that_cannot_be_written_replaces_nothing() {
	need_bpf
	need prlimit
	make_earlier_results
	# The first limit stops the file's header, and the second its first record.
	local size
	for size in 0 20; do
		{ prlimit --fsize=$size wakechain record -o results/out -- touch ran 2>&1 || true; } | cat >notes
		expect_match notes 'cannot write results/out: File too large'
	done
	expect_earlier_results
	[ ! -e ran ]
}

test_a_command_that_is_killed_while_held_has_not_begun() {
	need_bpf
	need pgrep
	# The tool cannot get past its header while this pipe is full.
	make_stalled_pipe
	wakechain offcputime -- touch ran >pipe 2>notes &
	local tool=$!
	defer end_job $tool
	wait_until is_writing $tool
	kill -TERM "$(pgrep -P $tool)"
	head -c 4096 <&"$reader" >/dev/null
	expect_status 143 wait $tool
	expect_match notes 'before .* had started'
	[ ! -e ran ]
}

# start_run NAME: a run whose command, called NAME, goes on until NAME.go exists. Its pid is $!.
start_run() {
	ln -s "$(command -v bash)" "$1"
	defer touch "$1.go"
	spawn wakechain run -o "$1.folded" -- "./$1" -c "until [ -e $1.go ]; do sleep 0.02; : >$1.ready; done" \
		2>"$1.notes"
	wait_until test -e "$1.ready"
}

# expect_own_answer NAME CAPTURE
expect_own_answer() {
	expect_match "$1.folded" "^$1;"
	expect_match "$1.notes" "the capture is $2\$"
	expect_equal "$(grep -Eoh 'first|second|third' "$1.folded" "$1.notes" | sort -u)" "$1"
	wakechain dump "$2" >dumped
	expect_match dumped "^info .*target=$1"
	expect_match dumped '^names '
}

test_runs_in_one_folder_each_read_their_own_recording() {
	need_bpf
	local -A runs
	local name
	for name in first second third; do
		start_run $name
		runs[$name]=$!
		wait_until is_newest_capture $name
	done
	for name in first second third; do
		touch $name.go
		wait "${runs[$name]}"
	done
	expect_own_answer first "wakechain.data.${runs[first]}"
	expect_own_answer second wakechain.data.old
	expect_own_answer third wakechain.data
}

is_newest_capture() { wakechain dump 2>/dev/null | grep "^info .*target=$1" >/dev/null; }

test_the_command_of_a_run_inherits_no_descriptor() {
	need_bpf
	ls /proc/self/fd >plain
	wakechain run -- ls /proc/self/fd >traced 2>notes
	diff plain traced
}

# Makes ./pipe, which is full, and is read only through the descriptor $reader.
make_stalled_pipe() {
	rm -f pipe
	mkfifo pipe
	exec {reader}<>pipe
	dd if=/dev/zero of=pipe oflag=nonblock bs=4096 count=10000 2>/dev/null || true
}

is_writing() { grep -qs pipe_write "/proc/$1"/task/*/wchan; }
has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# expect_ends_on SIGNAL STATUS PID
expect_ends_on() {
	wait_until is_writing "$3"
	kill "-$1" "$3"
	wait_until has_ended "$3"
	expect_status "$2" wait "$3"
}

test_sigterm_ends_a_recorder_whose_pipe_has_stalled() {
	need_bpf
	spawn sh -c 'while sleep 0.01; do :; done'
	local target=$!
	mkfifo pipe
	exec {reader}<>pipe
	spawn wakechain record -p $target -o - >pipe 2>notes
	local recorder=$!
	wait_until grep -q 'Ctrl-C ends it' notes
	dd if=/dev/zero of=pipe oflag=nonblock bs=1 count=10000000 2>/dev/null || true
	expect_ends_on TERM 1 $recorder
	expect_match notes 'cannot write standard output: its reader has stalled'
}

test_sigterm_ends_a_live_tool_whose_messages_stall_too() {
	need_bpf
	make_stalled_pipe
	local tool tools=()
	for tool in offcputime runqslower; do
		spawn wakechain $tool -p $$ >pipe 2>&1
		tools+=($!)
	done
	for tool in "${tools[@]}"; do expect_ends_on TERM 1 "$tool"; done
}

test_after_one_sigint_a_pager_may_take_its_time() {
	need_bpf
	make_stalled_pipe
	spawn wakechain runqslower -p $$ >pipe 2>notes
	local tool=$!
	wait_until is_writing $tool
	kill -INT $tool
	sleep 2.5
	expect_ends_on INT 1 $tool
}

test_sigterm_ends_the_wait_for_a_fifo_to_be_opened() {
	need_bpf
	mkfifo pipe
	spawn wakechain record -p $$ -o pipe
	wait_until grep -Eqs 'wait_for_partner|fifo_open' /proc/$!/wchan
	kill -TERM $!
	wait_until has_ended $!
}
