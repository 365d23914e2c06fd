# shellcheck shell=bash
# The verb itself, and names from a program's own file.
source "$ROOT/tests/symbolize_lib.sh"

line_of() { grep -n "/\* $1 \*/" "$SOURCES/sleeper.c" | cut -d : -f 1; }
address_of() { nm "$1" | awk -v name="$2" '$3 == name { print $1 }'; }

# ask ADDRESS SYMBOL PATH
ask() { printf '%x\t%s\t%s\n' "$1" "$2" "$(realpath "$3")" | wakechain symbolize --addresses; }

test_inlined_frames_and_lines_come_as_asked() {
	build sleeper
	record -- ./sleeper
	name
	expect_match lines "^sleeper;_start;.*$NAMED.*;do_nanosleep;schedule"
	expect_no_match lines '__GI_|@GLIBC|__pfx_|__cfi_'
	name --no-inline
	expect_match lines ';main;outer_wait;usleep;'
	name --lines
	wakechain dump named.data >text
	expect_match text "inlined_wait at sleeper.c:$(line_of 'the sleep') in outer_wait at sleeper.c:$(line_of 'the inlined call')"
}

test_in_place_through_pipes_and_again() {
	build sleeper
	record -- ./sleeper
	name
	wakechain symbolize - <wakechain.data >redirected.data
	wakechain symbolize <(cat wakechain.data) -o - | cat >piped.data
	wakechain symbolize --no-inline
	wakechain symbolize
	expect_equal "$(stat -c %a wakechain.data)" 600
	for copy in wakechain redirected piped; do cmp named.data "$copy.data"; done

	# Damaged names are replaced, and names that can no longer be found are kept.
	printf 'damage' | dd of=piped.data bs=1 seek=80 conv=notrunc status=none
	wakechain symbolize piped.data
	cmp named.data piped.data
	rm sleeper
	name
	expect_match lines "$NAMED"
}

test_the_c_library_goes_by_its_public_names() {
	record -- "$WORKLOADS/pingpong" 100
	name
	expect_match lines ';read;.*pipe_read'
	expect_no_match lines ';read;__libc_read;|;__read;'
}

test_bad_input_is_refused_and_left_alone() {
	echo 'no capture' >foreign
	: >empty
	for file in foreign empty missing; do
		expect_status 1 wakechain symbolize "$file"
		expect_match stderr "$file"
	done
	expect_equal "$(cat foreign)" 'no capture'
	expect_status 1 wakechain symbolize foreign --sysroot nowhere
	expect_match stderr 'sysroot nowhere: No such'
	expect_status 2 wakechain symbolize --frobnicate
	expect_status 2 wakechain symbolize foreign empty
}

test_a_cut_capture_is_named_but_not_while_it_grows() {
	build sleeper
	spawn ./sleeper 100000
	need_bpf
	spawn wakechain record --no-follow -p $! 2>/dev/null
	wait_until wakechain symbolize -o copy.data 2>/dev/null
	expect_status 1 wakechain symbolize
	expect_match stderr 'still being recorded'
	wait_until has_names
	kill -KILL $!
	wait $! || true
	expect_status 0 wakechain symbolize
	expect_match stderr 'warning'
	has_names
}

has_names() { name && grep -q "$NAMED" lines; }

test_linkers_and_layouts() {
	need ld.lld
	build plain -no-pie
	build static -static
	build lld -fuse-ld=lld
	build shifted -fuse-ld=lld -Wl,--image-base=0x7000000,-z,max-page-size=0x200000
	build split_text -no-pie -Wl,--section-start=.text=0x900000,-z,noseparate-code
	build dwarf4 -gdwarf-4 -gz -ffunction-sections -Wl,--gc-sections
	record -- sh -c './plain; ./static; ./lld; ./shifted; ./split_text; ./dwarf4'
	name
	for program in plain static lld shifted split_text dwarf4; do
		expect_match lines "^$program;.*$NAMED"
	done
}

test_a_stripped_file_gets_placeholders_and_a_note() {
	build sleeper
	local start
	start=$(address_of sleeper outer_wait)
	strip sleeper
	record -- ./sleeper 50
	name
	expect_match lines ";\[sleeper\+$(printf '%#x' "0x$start")\];usleep;"
	expect_match notes " [0-9.]+ m?s +[0-9]+% +$PWD/sleeper \(stripped\)"
	expect_match notes 'DEBUGINFOD_URLS'
}

test_a_neighbour_does_not_lend_its_name() {
	build sleeper -fno-toplevel-reorder
	strip --strip-debug --strip-symbol=outer_wait sleeper
	record -- ./sleeper
	name
	expect_match lines ';main;\[sleeper\+0x[0-9a-f]+\];usleep;'
}

test_hidden_kernel_addresses_get_a_note() {
	need setpriv
	need_bpf
	build sleeper
	local hidden=(setpriv --bounding-set -syslog --inh-caps -syslog)
	"${hidden[@]}" grep -qm 1 '^0* T _stext' /proc/kallsyms || skip "this kernel shows addresses to all"
	"${hidden[@]}" wakechain record -- ./sleeper
	name
	expect_match lines "$NAMED.*\[kernel\]"
	expect_match notes 'kernel addresses hidden.*kptr_restrict'
}

test_cxx() {
	need g++
	g++ -O2 -g "$SOURCES/sleeper.cc" -fno-ipa-cp -fno-ipa-sra -o sleeper
	record -- ./sleeper
	name
	expect_match lines ';main;db::Queue<long>::pop;\(anonymous namespace\)::Nap::operator\(\);usleep;'
}

test_rust() {
	rustc --version >/dev/null 2>&1 || skip "needs rustc"
	rustc "$SOURCES/sleeper.rs" -o usual
	rustc -C symbol-mangling-version=v0 "$SOURCES/sleeper.rs" -o v0
	record -- sh -c './usual; ./v0'
	name
	expect_match lines '^usual;.*;sleeper::main;sleeper::queue::pop;'
	expect_match lines '^v0;.*;sleeper::main;sleeper::queue::pop;'
	expect_no_match lines ';_[RZ]|::h[0-9a-f]{16}'
}

test_stripped_go() {
	need go
	CGO_ENABLED=0 go build -ldflags='-s -w' -o sleeper "$SOURCES/sleeper.go"
	record -- ./sleeper
	name
	expect_match lines ';main\.main;main\.\(\*queue\)\.pop;syscall\.Nanosleep;'
}

test_addresses_as_perf_prints_them() {
	need objdump
	build sleeper -no-pie
	local start call symbol expected
	start=$((0x$(address_of sleeper outer_wait)))
	call=$((0x$(objdump -d sleeper | awk '/(call|bl).*<usleep@plt>/ { print $1 }' | tr -d :)))
	symbol=$(printf 'outer_wait+%#x' $((call - start)))
	expected=$(printf 'inlined_wait\tsleeper.c:%s\touter_wait\tsleeper.c:%s' \
		"$(line_of 'the sleep')" "$(line_of 'the inlined call')")
	expect_equal "$(ask "$call" '' sleeper)" "$expected"
	expect_equal "$(ask $((call - 0x400000)) "$symbol" sleeper)" "$expected"
	expect_equal "$(ask $((call + 0x555555554000)) "$symbol" sleeper)" "$expected"
	# The same symbol at another place in its page: the file was rebuilt.
	expect_equal "$(ask $((call + 0x555555554010)) "$symbol" sleeper)" ''
	mkfifo fifo
	expect_equal "$(printf 'junk\n\n1\t\t%s\n' "$PWD/fifo" | wakechain symbolize --addresses | wc -lc | xargs)" '3 3'
}

test_plt_stubs() {
	need objdump ld.lld
	build lazy
	build now -Wl,-z,now
	build lld -fuse-ld=lld
	local program stub programs=(lazy now lld)
	[ "$(uname -m)" != x86_64 ] || { build ibt -fcf-protection -Wl,-z,ibtplt && programs+=(ibt); }
	for program in "${programs[@]}"; do
		stub=$(objdump -dF "$program" | sed -n 's/^[0-9a-f]* <usleep@plt> (File Offset: \(.*\)):/\1/p')
		expect_equal "$(ask $((stub + 4)) '' "$program")" $'usleep@plt\t??:0'
	done
}

test_a_file_without_section_headers_keeps_its_exported_names() {
	build sleeper -rdynamic
	local main
	main=$(address_of sleeper main)
	truncate -s "$(readelf -h sleeper | awk '/Start of section headers/ { print $5 }')" sleeper
	expect_equal "$(ask "0x$main" '' sleeper)" $'main\t??:0'
}

test_kernel_modules() {
	need_guest
	need mkfs.ext4
	[ -b /dev/vda ] || skip "needs a blank disk"
	mkfs.ext4 -qF /dev/vda
	mkdir disk
	mount /dev/vda disk
	defer umount disk
	grep -qm 1 '\[jbd2\]' /proc/kallsyms || skip "needs ext4 as a module"
	record -- dd if=/dev/zero of=disk/file count=1 conv=fsync
	name
	expect_match lines ';fsync;.*;ext4_sync_file;.*jbd2_log_wait_commit;schedule'
	expect_no_match lines '\[kernel\]|bpf_'
}
