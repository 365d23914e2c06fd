# shellcheck shell=bash
# Tracing keeps no deleted file's space and no mount busy, and the stacks still get their names.
source "$ROOT/tests/symbolize_lib.sh"

WHOLE='_start;.*;main;outer_wait;(inlined_wait;)?usleep;'

# on_small_disk SCRIPT TOOL...: traces a bash script, which finds an 8 MB file system at ./disk.
on_small_disk() {
	need_namespaces
	mkdir -p disk
	unshare -m sh -c 'mount -t tmpfs -o size=8m none disk && exec "$@"' sh \
		wakechain "${@:2}" -- bash -ec "$1" >out 2>err || fail "status $?: $(cat err)"
}

# pad FILE SIZE: makes it larger, with bytes that take up space.
pad() { head -c "$2" /dev/zero >>"$1"; }

# build_versions [FLAG...]: v1 to v12, of 1.3 MB each, which sleep in wait_1 to wait_12.
build_versions() {
	build v0 -Douter_wait=wait_00 -g0 "$@"
	local i id
	id=$(build_id v0)
	for i in {01..12}; do
		perl -0777 -pe "s/wait_00/wait_$i/; BEGIN { \$id = pack 'H*', '$id' }
			s/\\Q\$id/'$i' . substr \$id, 2/e if \$id" v0 >"v$i"
		pad "v$i" 1300k
		chmod +x "v$i"
	done
}

# expect_every_version FILE: each has a whole stack, with its own name and no other's.
expect_every_version() {
	local i
	for i in {01..12}; do expect_match "$1" "^job$i;_start;.*;main;wait_$i;.*usleep;"; done
	expect_equal "$(sed -n 's/^\(job..\);.*;\(wait_..\);.*/\1\2/p' "$1" | sort -u | wc -l)" 12
}

test_a_job_that_copies_runs_and_deletes_bash_passes() {
	local tool pause
	for tool in record 'offcputime -f' 'offwaketime -f'; do
		for pause in : 'sleep 0.02; :'; do
			rm -rf .cache
			# shellcheck disable=SC2086 # several words
			on_small_disk "for i in {1..12}; do
				cp $BASH disk/bash; disk/bash -c '$pause'; rm disk/bash
			done" $tool
		done
	done
}

test_a_large_program_on_a_disk_with_room_for_three_passes() {
	build large -Wl,--build-id=none
	pad large 20M
	on_small_disk 'mount -o remount,size=64m disk
		for _ in {1..8}; do cp large disk; disk/large 1; rm disk/large; done' record
}

# shellcheck disable=SC2016 # the inner shell expands it
VERSIONS_JOB='for i in {01..12}; do cp v$i disk/job$i; disk/job$i 50; rm disk/job$i; done; umount disk'

test_programs_that_differ_each_time_keep_their_own_names() {
	need perl
	local id
	for id in sha1 none; do
		build_versions -Wl,--build-id=$id
		on_small_disk "$VERSIONS_JOB" record --no-follow
		wakechain collapse --view offcpu --tid 2>/dev/null | sed 's/-[0-9]*;/;/' >lines
		expect_every_version lines
	done
}

test_a_live_tool_under_sudo_names_what_has_been_deleted() {
	need perl
	[ "$EUID" = 0 ] || skip "needs root"
	build_versions
	mkdir home
	chown 54321 home
	export SUDO_UID=54321 SUDO_GID=54321 XDG_CACHE_HOME=$PWD/home/cache
	on_small_disk "$VERSIONS_JOB" offcputime -f --as-root
	expect_every_version out
}

test_one_long_process_that_loads_and_deletes_libraries() {
	need perl
	build_versions -shared -fPIC -Dmain=plugin_main
	gcc -xc - -o host -ldl <<'END'
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
	for (int i = 1; i <= 12; i++) {
		char text[64], *arguments[] = { "", "50" };
		sprintf(text, "cp v%02d disk/plugin.so", i);
		if (system(text))
			return 1;
		void *library = dlopen("disk/plugin.so", RTLD_NOW);
		((int (*)(int, char **))dlsym(library, "plugin_main"))(2, arguments);
		dlclose(library);
		remove("disk/plugin.so");
	}
}
END
	on_small_disk './host; umount disk' record --no-follow
	name
	local i
	for i in {01..12}; do expect_match lines "^host;_start;.*;main;plugin_main;wait_$i;usleep;"; done
}

test_a_chroot_can_be_unmounted() {
	need chroot
	build sleeper -static || skip "needs a static C library"
	on_small_disk 'cp sleeper disk; chroot disk /sleeper 50; umount disk' record --no-follow
	name
	expect_match lines "$WHOLE"
}

# holds PID FILE: whether the process has it open or mapped.
holds() { { readlink "/proc/$1"/fd/* || true; cat "/proc/$1/maps"; } | grep -F "$2" >/dev/null; }
has_let_go_of() { ! holds "$@"; }

# start_job TOOL...: traces a shell that runs what `job COMMAND` sends it. The tool's pid is $tool.
start_job() {
	need_bpf
	rm -f commands
	mkfifo commands
	wakechain "$@" -- sh -e commands >out 2>err &
	tool=$!
	defer end_job "$tool"
	exec {commands}>commands
}

job() {
	rm -f finished
	echo "$1; : >finished" >&"$commands"
	wait_until test -e finished
}

finish_job() {
	exec {commands}>&-
	wait "$tool" || fail "status $?: $(cat err)"
}

test_a_large_program_is_let_go_and_keeps_its_names() {
	build large
	pad large 20M
	start_job record --no-follow
	job './large 50'
	wait_until has_let_go_of $tool "$PWD/large"
	cp large again
	rm large
	finish_job
	name
	expect_match lines "^large;$WHOLE"

	# Now that its build id is known, it is not held even while it runs.
	start_job offcputime -f
	job './again 100000 ready & echo $! >pid'
	defer kill "$(cat pid)"
	wait_until holds $tool "wakechain/$(build_id again)"
	wait_until has_let_go_of $tool "$PWD/again"
	job 'sleep 0.1; rm again'
	finish_job
	expect_match out "^again;$WHOLE"
}

test_an_installed_program_is_closed_and_opened_again_but_not_copied() {
	local sleep
	sleep=$(realpath "$(command -v sleep)")
	[[ $sleep = /usr/* && -z $(find "$sleep" -cmin -2) ]] || skip "needs an installed sleep"
	start_job record --no-follow
	job "$sleep 0.1"
	wait_until has_let_go_of $tool "$sleep"
	job "$sleep 0.2"
	finish_job
	name
	expect_that "$(total lines '^sleep;.*__libc_start_main;.*nanosleep') >= 290000"
	[ ! -e .cache/wakechain ]
}

test_an_old_program_is_copied_when_its_last_process_has_exited() {
	need_namespaces
	local sleep
	sleep=$(realpath "$(command -v sleep)")
	[ -z "$(find "$sleep" -cmin -2)" ] || skip "needs a sleep that is not newly installed"
	mkdir tools
	# The file cannot be deleted, but its path ends with the mount.
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m sh -c 'mount --bind "$0" tools && exec "$@"' "${sleep%/*}" \
		timeout 60 wakechain record --no-follow -- sh -c 'tools/sleep 0.1; until umount tools; do :; done' \
		2>err || fail "$(tail -n 3 err)"
	cmp "$sleep" .cache/wakechain/*
	name
	expect_match lines '^sleep;.*__libc_start_main;.*nanosleep'
}

# run_unseen COMMAND: the recorder learns of it only when it is over.
run_unseen() {
	kill -STOP "$tool"
	job "$1"
	kill -CONT "$tool"
}

test_a_copy_serves_a_later_run_unless_the_original_was_overwritten() {
	build same
	build changed -Wl,--build-id=none
	build other -Wl,--build-id=none -Douter_wait=other_wait
	[ "$(stat -f -c %T .)" != overlayfs ] || skip "needs inodes with generations"
	start_job record --no-follow
	job './same 50; ./changed 50; ln -s same same_again; ln -s changed changed_again'
	run_unseen './same_again; rm same; cp other changed; ./changed_again; rm changed'
	finish_job
	name
	expect_match lines "^same_again;$WHOLE"
	expect_match lines "^changed;$WHOLE"
	expect_match lines '^changed_again;\[truncated\]'
	expect_no_match lines '^changed_again;.*outer_wait'
}

record_a_deleted_program() {
	cp sleeper deleted
	record -- sh -c './deleted 50; rm deleted'
}

test_the_cache_drops_what_was_used_least_recently() {
	build sleeper
	pad sleeper 3M
	build used -Douter_wait=other_wait
	record -- sh -c './used 50; mv used moved'
	local cache=.cache/wakechain used
	used=$(build_id moved)
	touch -d '9 days ago' "$cache/$used"
	truncate -s 333MB $cache/{oldest,older,old}
	touch -d '3 days ago' $cache/oldest
	touch -d '2 days ago' $cache/older
	touch -d '1 day ago' $cache/old
	name
	record_a_deleted_program
	expect_equal "$(ls -A $cache)" "$(printf '%s\n' old older "$used" "$(build_id sleeper)" | sort)"
}

test_the_cache_leaves_the_last_twentieth_of_its_disk() {
	need_namespaces
	build sleeper
	pad sleeper 1M
	mkdir -p .cache
	# The disk has 2 MB to spare, of which 1.5 are its last 5%.
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m bash -c 'source "$ROOT/tests/e2e/do_no_harm.sh"
		mount -t tmpfs -o size=30m none .cache
		head -c 28M /dev/zero >.cache/ballast
		record_a_deleted_program
		ls -A .cache/wakechain >first
		mv recorded refusal
		mv .cache/ballast .cache/wakechain/
		record_a_deleted_program
		ls -A .cache/wakechain >second'
	expect_match refusal 'cannot keep a copy of .*/deleted.*last 5% of that disk'
	expect_equal "$(cat first)" ''
	expect_equal "$(cat second)" "$(build_id sleeper)"
}

test_few_descriptors_are_enough_for_many_programs_in_turn() {
	need_bpf
	build sleeper
	local i limit=$((96 + 3 * $(nproc --all)))
	for i in {1..120}; do cp sleeper "copy$i"; done
	ulimit -n $limit
	# shellcheck disable=SC2016 # the inner shell expands it
	record -- sh -c 'for copy in copy*; do ./$copy 1; done'
	expect_no_match recorded 'open files'
	name
	expect_no_match notes 'not opened'
}

test_too_few_descriptors_are_named_as_the_cause() {
	need_bpf
	build sleeper
	gcc -shared -xc /dev/null -o empty.so
	local i limit=$((96 + 3 * $(nproc --all))) libraries=
	for ((i = 0; i < limit; i++)); do
		cp empty.so "$i.so"
		libraries+=" ./$i.so"
	done
	ulimit -n $limit
	local tool
	for tool in record offcputime; do
		expect_status 0 wakechain $tool -- env LD_PRELOAD="$libraries" ./sleeper 50
		expect_match stderr 'too many open files: stacks end at [0-9]+ of .*ulimit -n'
	done
}
