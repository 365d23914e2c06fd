# shellcheck shell=bash
# What every end-to-end test starts with. A test runs under `set -e` in an empty folder.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]:-test}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
export PATH=$BUILD:$PATH LC_ALL=C XDG_CACHE_HOME=$PWD/.cache GOCACHE=${GOCACHE:-$BUILD/go-cache}
export WORKLOADS=$BUILD/workloads TESTDATA=$ROOT/testdata SHARED=$ROOT/../shared
unset DEBUGINFOD_URLS SUDO_UID SUDO_GID SUDO_USER

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# Runs a command when the test ends, the last one deferred first.
deferred=:
defer() {
	deferred="{ ${*@Q}; } || true; $deferred"
	trap 'eval "$deferred"' EXIT
}

# Only while it is still ours: an id that has been free for a while may be another's by now.
end_job() {
	local self=$BASHPID
	! grep -qs "^PPid:.$self\$" "/proc/$1/status" || kill -KILL "$1"
}

# Starts a command in the background until the test ends. Its pid is $!.
spawn() {
	"$@" &
	defer end_job $!
}

# Repeats a command until it succeeds, for at most half the time that a test gets.
wait_until() {
	local deadline=$((SECONDS + ${TEST_TIMEOUT:-120} / 2))
	until "$@"; do
		((SECONDS < deadline)) || fail "timed out waiting for: $*"
		sleep 0.02
	done
}

need() {
	local tool
	for tool; do command -v "$tool" >/dev/null || skip "needs $tool"; done
}

# Prints the path of a Python that has `-X perf`: PYTHON, or else the first on PATH.
python_with_perf() {
	local python check='import sys, sysconfig
assert sysconfig.get_config_var("PY_HAVE_PERF_TRAMPOLINE")
print(sys.executable)'
	for python in ${PYTHON:+"$PYTHON"} python3 python3.{12..16}; do
		"$python" -c "$check" 2>/dev/null && return
	done
	return 1
}

need_shared() { [ -d "$SHARED" ] || skip "needs ../shared"; }

linux_is_at_least() { printf '%s\n' "$1" "$(uname -r)" | sort -CV; }
need_linux() { linux_is_at_least "$1" || skip "needs Linux $1 or later"; }

need_bpf() {
	local bpf_and_perfmon=$((3 << 38)) capabilities
	capabilities=0x$(awk '/^CapEff/ { print $2 }' /proc/self/status)
	(((capabilities & bpf_and_perfmon) == bpf_and_perfmon)) || skip "needs BPF privileges: run as root"
	[ -e /sys/kernel/btf/vmlinux ] || skip "needs a kernel with BTF"
	need_linux 5.15
}

# For tests that limit memory, and those of the build itself.
need_plain_build() { ! grep -q '__[at]san_init' "$BUILD/wakechain" || skip "needs a build without sanitizers"; }

# For tests that trace the whole machine or change it.
need_guest() {
	[ -n "${WAKECHAIN_GUEST:-}" ] || skip "runs only in a guest: make test-kernels"
	need_bpf
}

# expect_status STATUS COMMAND...: leaves the output in the files stdout and stderr.
expect_status() {
	local wanted=$1 status=0
	"${@:2}" >stdout 2>stderr || status=$?
	[ "$status" = "$wanted" ] || fail "${*:2}: status $status, expected $wanted: $(cat stderr)"
}

expect_equal() { [ "$1" = "$2" ] || fail "got '$1', expected '$2'"; }

# expect_match FILE REGEX, and its opposite.
expect_match() { grep -Eq -e "$2" "$1" || fail "no /$2/ in $1: $(head -n 20 "$1")"; }
expect_no_match() { ! grep -Em 5 -e "$2" "$1" || fail "/$2/ is in $1"; }

# expect_that 'ARITHMETIC': an awk condition on numbers, as "$part >= 0.99 * $whole".
expect_that() { awk "BEGIN { exit !($1) }" || fail "not so: $1"; }

# total FILE [REGEX]: the sum of the values of the folded lines that match.
total() { { grep -E -e "${2:-}" "$1" || true; } | awk '{ sum += $NF } END { printf "%.0f\n", sum }'; }
