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

# Where Debian's packages come from: DEBIAN_MIRROR, or else where this machine gets its own.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	{ echo "${DEBIAN_MIRROR:-}" && apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'; } |
		grep -m 1 . || die "apt knows no Debian mirror; run apt-get update, or set DEBIAN_MIRROR to one"
}

# suite_apt SUITE ARCH apt-get|apt-cache ARG...: apt for one suite of Debian, with lists of its own
# and nothing installed. It needs no root and leaves the machine's packages alone.
suite_apt() {
	local state=$cache/apt-$1-$2
	"$3" -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State=$state" \
		-o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null \
		-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none \
		-o Acquire::Retries=3 "${@:4}"
}

# update_lists SUITE ARCH: comes before any other suite_apt.
update_lists() {
	local state=$cache/apt-$1-$2 mirror
	mirror=$(debian_mirror) || exit
	mkdir -p "$state"/{lists,archives}/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
	suite_apt "$1" "$2" apt-get update >&2
}
