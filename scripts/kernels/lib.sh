# shellcheck shell=bash
# What the scripts that get and boot test kernels share.

cache=${WAKECHAIN_KERNELS:-/var/tmp/wakechain-kernels}

die() {
	echo "$0: $*" >&2
	exit 1
}

# What lies in the cache gets booted, so it must not be a folder that someone else planted.
open_cache() {
	mkdir -p "$cache"
	cache=$(realpath "$cache")
	[ -O "$cache" ] || die "$cache is another user's; set WAKECHAIN_KERNELS to a folder of yours"
}

# private_apt ARCH apt-get|apt-cache ARG...: apt with this machine's sources, but with lists of its
# own and nothing installed. It needs no root and leaves the machine's packages alone.
private_apt() {
	local state=$cache/apt-$1
	mkdir -p "$state"/{lists,archives}/partial
	"$2" -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state" \
		-o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null \
		-o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none \
		-o Acquire::Retries=3 "${@:3}"
}

# One source that is down does not matter if another has the package.
update_lists() { private_apt "$1" apt-get update >&2 || true; }
