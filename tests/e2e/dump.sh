# shellcheck shell=bash
# wakechain dump, and through it the reading of captures.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

# Format version 1, with a record of every type.
CAPTURE=$TESTDATA/fuzz/capture/every-record.data

test_every_record_is_printed() {
	expect_status 0 wakechain dump "$CAPTURE"
	diff - stdout <<'END'
names frame=1 unnamed=0 names=inner at a.c:12 in outer
info recorder=0.1.0 host=db1 kernel=6.1.0 machine=x86_64 target='pid 812' start_ns=5000 start_realtime_ns=18446744073709551615 cpus=2 sample_hz=199 flags=2
string id=1 text=worker
file id=1 kind=vdso path='[vdso]' build_id=00ab00 size=77 mtime_ns=88 pid=99
frame id=1 file=1 address=0xffffffff81000010 function=0x20
stack id=1 truncated=1 frames=1,1
stack id=2 truncated=0 frames=
saved-name frame=1 name=schedule offset=0x10
object id=1 kind=mutex name=0x4040
0.000000000 thread id=1 pid=812 tid=813 parent=0 name=1:worker role=target flags=2
0.000001000 thread id=2 pid=9 tid=9 parent=1:worker name=0 role=followed flags=1
0.000002000 switch cpu=1 prev=1:worker next=2 state=S kernel=1 user=2 object=1 owner_tid=814 flags=0
-0.000004900 switch cpu=0 prev=0 next=2 state= kernel=0 user=0 object=0 owner_tid=0 flags=1
0.000003000 wake cpu=300 waker=2 wakee=1:worker kernel=2 user=1 flags=2
0.000003000 sample cpu=1 thread=2 kernel=1 user=2
0.000003500 lost thread=1:worker count=1099511627776
0.000004000 progress
0.000004500 end events=1 lost_events=2 user_stacks=3 whole_user_stacks=4 lost_stacks=5 lost_mappings=6
END
	[ ! -s stderr ]
}

test_the_default_file_pipes_and_compression_read_the_same() {
	need gzip zstd
	cp "$CAPTURE" wakechain.data
	wakechain dump >plain
	gzip <"$CAPTURE" | wakechain dump - | diff plain -
	zstd -q "$CAPTURE" -o packed
	wakechain dump packed | diff plain -
}

test_a_cut_capture_gives_its_whole_blocks_and_a_warning() {
	head -c -1 "$CAPTURE" >cut.data
	expect_status 0 wakechain dump cut.data
	expect_match stdout ' wake '
	expect_no_match stdout ' end '
	expect_match stderr 'warning: cut.data: block 5 is cut short; everything after the first 4.00 us'
}

test_what_is_no_capture_gets_a_clear_error() {
	: >empty
	echo 'some text' >foreign
	head -c 10 "$CAPTURE" >short
	mkdir folder
	for pair in 'missing:No such file' empty:empty 'foreign:not a wakechain capture' \
		'short:cut short at byte 10' 'folder:.*Is a directory'; do
		expect_status 1 wakechain dump "${pair%%:*}"
		expect_match stderr "^wakechain dump: ${pair%%:*}: ${pair#*:}"
	done
	expect_status 2 wakechain dump one two
}

test_a_failed_write_fails() {
	cp "$CAPTURE" wakechain.data
	expect_status 1 sh -c 'wakechain dump >/dev/full'
	expect_match stderr 'cannot write standard output: No space left'
}

test_limits_are_met_with_a_refusal_in_little_memory() {
	need_plain_build
	need zstd
	head -c 100M /dev/zero | zstd -q1 >zeroes.zst
	zstd -q --long=31 <"$CAPTURE" >wide.zst
	ulimit -v 60000
	expect_status 1 wakechain dump zeroes.zst
	expect_match stderr 'not a wakechain capture'
	expect_status 1 wakechain dump wide.zst
	expect_match stderr 'window is over the limit of 128 MiB'
	expect_status 0 wakechain dump "$TESTDATA/fuzz/capture/huge-block.data"
	expect_match stderr 'block 2 is over the limit of 16 MiB'
}
