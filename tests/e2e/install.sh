# shellcheck shell=bash
# make install, uninstall, deb, static and offline, and what they install.
# shellcheck source=tests/lib.sh
source "$ROOT/tests/lib.sh"

CAPTURE=$TESTDATA/captures/relay-v1.data

# Runs make on a copy of the build under test, so that nothing is written to that.
make_here() {
	need_plain_build
	need make
	[ -d build ] || { mkdir build && cp -a "$BUILD"/{obj,gen,wakechain*} build; }
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$PWD/build" "$@"
}

install_here() { make_here install PREFIX="$PWD/usr" "$@"; }

test_an_installed_tree_runs_after_it_is_moved() {
	need_plain_build
	(umask 077 && make_here install DESTDIR="$PWD/staged here" PREFIX=/opt/w)
	expect_equal "$(find 'staged here/opt/w' ! -perm -o+r)" ''
	mv 'staged here/opt/w' moved
	ln -s moved/bin/wakechain link
	PATH=/usr/bin:/bin ./link collapse "$CAPTURE" >folded
	wakechain collapse "$CAPTURE" | diff - folded
	expect_equal "$(ls moved/bin)" wakechain
}

test_uninstall_removes_all_that_is_ours_and_no_more() {
	mkdir -p usr/bin
	echo theirs >usr/bin/runqslower
	install_here OLD_NAMES=1 2>notes
	expect_match notes "runqslower is another program's"
	usr/bin/offcputime-bpfcc --help >stdout
	expect_match stdout '^Usage: wakechain offcputime'
	make_here uninstall PREFIX="$PWD/usr"
	expect_equal "$(find usr ! -type d)" usr/bin/runqslower
	expect_equal "$(cat usr/bin/runqslower)" theirs
}

test_systemd_accepts_the_installed_unit() {
	need systemd-analyze
	install_here
	expect_status 0 env SYSTEMD_UNIT_PATH="$PWD/usr/lib/systemd/system:" \
		systemd-analyze verify --man=no wakechain-watch@shop.service
	expect_no_match stderr wakechain
}

test_every_verb_has_a_manual_page_with_all_its_options() {
	need groff
	install_here
	for program in usr/libexec/wakechain/*; do
		expect_status 0 groff -man -ww -Tascii -P-cbou "usr/share/man/man1/${program##*/}.1"
		expect_equal "$(cat stderr)" ''
		expect_equal "$(grep -E '^[A-Z][A-Z ]+$' stdout | xargs)" \
			'NAME SYNOPSIS DESCRIPTION OPTIONS EXAMPLES OVERHEAD SEE ALSO'
		for option in $("$program" --usage | grep -oE '\[--[a-z-]+'); do
			expect_match stdout "^       (-[^ ]+, )*${option#[}\b"
		done
	done
}

# What bash offers for the last of these words.
bash_offers() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_wakechain "$1" "${@: -1}" "${@: -2:1}"
	echo "${COMPREPLY[*]}"
}

test_bash_completes_verbs_options_and_values() {
	# shellcheck source=packaging/wakechain.bash
	source "$ROOT/packaging/wakechain.bash"
	expect_equal "$(bash_offers wakechain stack)" 'stackcollapse-perf stackcollapse-perf-sched'
	expect_equal "$(bash_offers wakechain help coll)" collapse
	expect_equal "$(bash_offers wakechain run --no-f)" --no-follow
	expect_equal "$(bash_offers wakechain run -F)" -F
	expect_equal "$(bash_offers wakechain collapse --view = wa)" 'wake wall'
	[[ " $(bash_offers wakechain run -p $$) " == *" $$ "* ]]
	[[ $(bash_offers wakechain run -- wakechain-dum) == wakechain-dump* ]]
	for view in $(bash_offers wakechain collapse --view ''); do
		wakechain collapse --view "$view" "$CAPTURE" >/dev/null
	done
}

# The line that an interactive zsh makes of $1 and a tab.
zsh_completes() {
	zsh -f /dev/stdin "$1" <<'END'
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'fpath=($PWD $fpath); autoload -U compinit; compinit -uD; wakechain() {
	[[ $* == *--help ]] && command wakechain "$@" || { print -r -- "$*" >line; exit } }'
zpty -w shell "$1"$'\t'
zpty -r shell >/dev/null
END
	cat line
}

test_zsh_completes_verbs_options_and_values() {
	need zsh
	cp "$ROOT/packaging/wakechain.zsh" _wakechain
	expect_equal "$(zsh_completes 'wakechain symb')" symbolize
	expect_equal "$(zsh_completes 'wakechain run --no-f')" 'run --no-follow'
	expect_equal "$(zsh_completes 'wakechain collapse --view off')" 'collapse --view offcpu'
}

test_the_debian_package_holds_a_working_tree() {
	need dpkg-deb dpkg-shlibdeps
	make_here deb OLD_NAMES=1
	dpkg-deb --field build/wakechain_*.deb Depends >depends
	expect_match depends 'libbpf.*libdw'
	dpkg-deb --extract build/wakechain_*.deb root
	PATH=/usr/bin:/bin root/usr/bin/wakechain explain "$CAPTURE" >stdout
	expect_match stdout relay
	[ -L root/usr/bin/stackcollapse-perf.pl ] && [ -f root/usr/share/man/man1/wakechain-run.1.gz ]
}

test_the_static_recorder_needs_no_library() {
	need_plain_build
	need_bpf
	need readelf
	[ -f "$(cc -print-file-name=libbz2.a)" ] || skip "needs libbz2-dev"
	expect_status 0 make_here static
	expect_equal "$(cat stderr)" ''
	readelf -ld build/static/wakechain-record >headers
	expect_no_match headers 'INTERP|NEEDED'
	build/static/wakechain-record -- sleep 0.1
	wakechain collapse >folded
	expect_match folded '^sleep;.*nanosleep.*\[irq:timer\]'
}

test_the_offline_build_uses_neither_clang_nor_libbpf() {
	need_plain_build
	MAKEFLAGS='' make -n -C "$ROOT" BUILD="$PWD/build" CC=cc V=1 offline install >commands
	expect_no_match commands 'clang|bpf(tool)?\b|collectors/'
	for verb in collapse explain report stackcollapse-perf; do
		expect_match commands "-o [^ ]*/wakechain-$verb\$"
	done
}

test_the_collapser_links_neither_libbpf_nor_libdw() {
	need readelf
	readelf -d "$BUILD"/wakechain{,-collapse,-explain,-report} >libraries
	expect_match libraries 'NEEDED.*libzstd'
	expect_no_match libraries 'libbpf|libdw|libelf'
}
