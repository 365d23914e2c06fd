# shellcheck shell=bash
# Finding the recorded file and its debug file, and refusing any other.
source "$ROOT/tests/symbolize_lib.sh"

by_build_id() { build_id "$1" | sed 's|^..|.build-id/&/|; s|$|.debug|'; }

# overwrite FILE SECTION: fills the section with 0xff.
overwrite() {
	local offset size
	read -r offset size < <(readelf -SW "$1" 2>/dev/null | sed 's/.*\] //' | awk -v name="$2" '$1 == name { print $4, $5 }')
	head -c $((0x$size)) /dev/zero | tr '\0' '\377' |
		dd of="$1" bs=4096 seek=$((0x$offset)) oflag=seek_bytes conv=notrunc status=none
}

test_debug_file_by_build_id() {
	build sleeper
	split sleeper "debug/$(by_build_id sleeper)"
	record -- ./sleeper
	name
	expect_unnamed sleeper
	name --debug-dir . --debug-dir debug
	expect_match lines "$NAMED"
	expect_no_match notes sleeper

	# The debug file is enough by itself, also in a sysroot.
	mkdir -p root/usr/lib
	mv debug root/usr/lib
	rm sleeper
	name --sysroot root
	expect_match lines "$NAMED"
}

test_a_debug_file_of_another_build_is_refused() {
	build sleeper
	build other -Wl,--build-id=0x0123456789abcdef
	split other "debug/$(by_build_id sleeper)"
	cp "debug/$(by_build_id sleeper)" symbols
	strip sleeper
	objcopy --add-gnu-debuglink=symbols sleeper
	record -- ./sleeper
	name --debug-dir debug
	expect_unnamed sleeper
}

test_debug_link_with_a_checksum() {
	build sleeper -Wl,--build-id=none
	split sleeper symbols
	objcopy --add-gnu-debuglink=symbols sleeper
	record -- ./sleeper
	name
	expect_match lines "$NAMED"
	mkdir .debug
	mv symbols .debug
	mkfifo symbols
	name
	expect_match lines "$NAMED"
	echo >>.debug/symbols
	name
	expect_unnamed sleeper
}

test_compressed_and_shared_dwarf() {
	need dwz
	build sleeper
	build twin -Douter_wait=other_wait
	dwz -m common.debug -r sleeper twin
	split sleeper whole.debug
	record -- ./sleeper
	local packing
	for packing in zlib zlib-gnu zstd; do
		# Older binutils have no zstd.
		objcopy --compress-debug-sections=$packing whole.debug sleeper.debug || continue
		name
		expect_match lines "$NAMED"
	done
	rm common.debug
	mkfifo common.debug
	name
	expect_match lines ';main;outer_wait;usleep;'
}

test_gnu_debugdata() {
	need xz
	build sleeper
	split sleeper mini
	strip --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz sleeper
	record -- ./sleeper
	name
	expect_match lines ';main;outer_wait;usleep;'
}

test_debuginfod() {
	need debuginfod debuginfod-find unshare ip
	build sleeper
	split sleeper served/sleeper.debug
	record -- ./sleeper
	unshare -n true || skip "needs a network namespace"
	# The server listens on every interface, so it gets a network with only loopback.
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -n bash -c 'source "$ROOT/tests/e2e/symbolize_files.sh"; name_by_server'
	expect_match lines "$NAMED"
}

name_by_server() {
	ip link set lo up
	spawn debuginfod -p 8002 -d server.sqlite -F served >server.log 2>&1
	export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
	wait_until probe_server
	DEBUGINFOD_CACHE_PATH=$PWD/client name
}

probe_server() {
	rm -rf probe
	DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo "$(build_id sleeper)" >/dev/null 2>&1
}

test_a_file_changed_after_recording_is_refused_and_a_sysroot_mends_it() {
	build with_id
	build without_id -Wl,--build-id=none
	record -- sh -c './with_id; ./without_id'
	mkdir -p "root$PWD"
	cp -p with_id without_id "root$PWD"
	build with_id -Douter_wait=other_wait
	build without_id -Douter_wait=other_wait -Wl,--build-id=none
	name
	expect_unnamed with_id
	expect_unnamed without_id
	expect_no_match lines other_wait
	expect_match notes '/with_id \(changed'
	expect_match notes 'sysroot'
	name --sysroot root
	expect_match lines "^with_id;.*$NAMED"
	expect_match lines "^without_id;.*$NAMED"
}

test_damage_costs_only_that_files_names() {
	build sleeper
	record -- ./sleeper
	cp sleeper whole
	overwrite sleeper .debug_info
	name
	expect_match lines ';main;outer_wait;usleep;'
	overwrite sleeper .symtab
	name
	expect_unnamed sleeper
	head -c 1000 whole >sleeper
	name
	expect_unnamed sleeper
	echo junk >sleeper
	name
	expect_match notes 'sleeper \(damaged\)'
	rm sleeper
	mkfifo sleeper
	name
	expect_unnamed sleeper
}

test_programs_deleted_and_replaced_before_recording() {
	build deleted
	build replaced -Wl,--build-id=none
	spawn ./deleted 100000 first
	local first=$!
	spawn ./replaced 100000 second
	wait_until test -e first -a -e second
	rm deleted replaced
	build replaced -Douter_wait=other_wait -Wl,--build-id=none
	record -p "$first,$!" -d 0.1
	kill "$first" $!
	name
	expect_match lines "^deleted;.*$NAMED"
	expect_match lines "^replaced;.*$NAMED"
}

test_a_program_replaced_while_recording_keeps_both_names() {
	build sleeper
	build next -Douter_wait=other_wait
	record -- sh -c './sleeper 100; mv next sleeper; ./sleeper 100; rm sleeper'
	name
	expect_match lines "$NAMED"
	expect_match lines ';main;other_wait;inlined_wait;'
}

test_the_cache_belongs_to_the_sudo_user_and_follows_no_symlink() {
	need_bpf
	build sleeper
	spawn ./sleeper 100000 ready
	local sleeper=$!
	wait_until test -e ready
	rm sleeper
	mkdir home victim
	chown 65534 home
	export XDG_CACHE_HOME=$PWD/home/cache SUDO_UID=65534 SUDO_GID=65534 SUDO_USER=nobody
	record -p $sleeper -d 0.1
	expect_equal "$(find home/cache -printf '%U %m,')" '65534 700,65534 700,65534 600,'

	unset SUDO_UID SUDO_GID SUDO_USER
	rm -r home/cache/wakechain
	ln -s "$PWD/victim" home/cache/wakechain
	record -p $sleeper -d 0.1
	rm -r home/cache
	ln -s "$PWD/victim" home/cache
	chown -h 65534 home/cache
	record -p $sleeper -d 0.1
	expect_equal "$(ls -A victim)" ''
}

# A container whose app folder has the sleeper, while the host has another program at that path.
make_container() {
	need_namespaces
	mkdir app
	build inner
	build app/sleeper -Douter_wait=other_wait
	container=(unshare --mount --pid --fork --kill-child --mount-proc
		sh -c 'mount -t tmpfs none app && cp inner app/sleeper && exec "$@"' sh)
}

test_a_container_from_outside() {
	make_container
	record -- "${container[@]}" app/sleeper 100
	name
	expect_match lines "$NAMED"
	expect_no_match lines other_wait
}

test_a_running_container_on_an_overlay() {
	need_namespaces
	need pivot_root
	mkdir -p image/old changes root
	build image/sleeper -static
	local mounts='mount -t tmpfs none changes && mkdir changes/upper changes/work &&
		mount -t overlay -o lowerdir=image,upperdir=changes/upper,workdir=changes/work none root'
	unshare --mount sh -c "$mounts" || skip "needs overlayfs"
	spawn unshare --mount --pid --fork --kill-child \
		sh -c "$mounts && pivot_root root root/old && exec /sleeper 100000 ready"
	wait_until test -e ready
	record -p $! -d 0.1
	kill -KILL $!
	name
	expect_match lines "$NAMED"
}

test_a_chroot() {
	need_namespaces
	mkdir root
	build root/sleeper -static
	record -- chroot root /sleeper 100
	name
	expect_match lines "$NAMED"
}

test_a_container_from_inside() {
	make_container
	"${container[@]}" sh -c 'wakechain record -- app/sleeper && wakechain symbolize'
	name
	expect_match lines "$NAMED.*do_nanosleep"
}

test_more_files_than_descriptors() {
	build sleeper
	for i in {1..30}; do cp sleeper "copy$i"; done
	# shellcheck disable=SC2016 # the inner shell expands these
	record -- bash -c 'for copy in ./copy*; do $copy & done; wait'
	(ulimit -n 24 && name)
	expect_match lines "$NAMED"
	expect_no_match lines '\[copy[0-9]+\+'
}
