# shellcheck shell=bash
# Go code has whole stacks and names, and is known to be Go, however it is linked and stripped.
# The first `go` on PATH builds it.
source "$ROOT/tests/lib.sh"

SOURCES=$TESTDATA/go
SLEEPER=$SOURCES/cgo_sleeper.go

go_build() {
	need go cc strip
	need_bpf
	CGO_ENABLED=1 CC=cc go build "$@"
}

# expect_go FILE [COMMAND...]: the Go code in FILE is understood when COMMAND, or else FILE, runs.
expect_go() {
	local file=$1
	[ $# = 1 ] || shift
	echo "checking $file"
	wakechain record -F 0 --no-follow -- "$@" 2>notes || fail "$file: $(cat notes)"
	wakechain collapse wakechain.data --view offcpu -U --state S >stacks 2>notes
	grep -Fv '[truncated]' stacks >whole || true
	expect_match whole '\.\(\*queue\)\.pop;syscall\.Nanosleep;'
	expect_match whole '^[^;]+;runtime\.mstart[^;]*;.*;runtime\.sysmon;'
	expect_status 1 wakechain funclatency -p $$ "$file:Serve"
	expect_match stderr 'is a Go program'
}

# Zeroes e_shoff, e_shnum and e_shstrndx, which is all that matters of what sstrip does.
remove_section_headers() {
	dd if=/dev/zero of="$1" bs=1 seek=40 count=8 conv=notrunc status=none
	dd if=/dev/zero of="$1" bs=1 seek=60 count=4 conv=notrunc status=none
}

test_a_stripped_cgo_pie() {
	go_build -buildmode=pie -ldflags='-s -w' -o pie "$SLEEPER"
	expect_go ./pie
	remove_section_headers pie
	expect_go ./pie
}

test_a_stripped_pie_that_go_links_itself() {
	go_build -buildmode=pie -ldflags='-s -w -linkmode=internal' -o pie "$TESTDATA/names/sleeper.go"
	expect_go ./pie
}

# An archive is what Go hands to an external linker. lld leaves its pointers as zeroes in the file.
test_programs_and_libraries_from_every_linker() {
	need ld.bfd ld.gold ld.lld
	go_build -buildmode=c-archive -ldflags=-w -o sleeper.a "$SLEEPER"
	for linker in bfd gold lld; do
		local link=(cc "-fuse-ld=$linker" -pthread)
		"${link[@]}" -pie -Wl,--gc-sections "$SOURCES/uses_library.c" sleeper.a -o "$linker"
		strip --remove-section=.go.buildinfo --remove-section=.note.go.buildid "$linker" -o "$linker.bare"
		expect_go "./$linker.bare"
		"${link[@]}" -shared -s -Wl,-Bsymbolic,-u,Serve sleeper.a -o "$linker.so"
		cc "$SOURCES/uses_library.c" "./$linker.so" -o uses_library
		expect_go "./$linker.so" ./uses_library
	done
	# This one still has a .symtab, but no Go function in it.
	strip --discard-all bfd
	expect_go ./bfd
}

test_a_stripped_plugin() {
	go_build -buildmode=plugin -ldflags='-s -w' -o plugin.so "$SLEEPER"
	go_build -ldflags='-s -w' -o uses_plugin "$SOURCES/uses_plugin.go"
	expect_go ./plugin.so ./uses_plugin ./plugin.so
}
