#!/usr/bin/env bash
# PostgreSQL with eight clients that all update one row. It listens on a unix socket only.
#
#   pg.sh start FOLDER              make the cluster if need be, start it, print the server's pid
#   pg.sh bench FOLDER SECONDS ...  run pgbench; more of its flags may follow
#   pg.sh stop FOLDER
#
# PGBIN names the folder of PostgreSQL's programs. Root runs them as the user postgres.
set -euo pipefail
[ $# -ge 2 ] || {
	echo "usage: $0 start FOLDER | bench FOLDER SECONDS | stop FOLDER" >&2
	exit 2
}
bin=${PGBIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}
mkdir -p "$2"
cd "$2"
as=()
if [ "$(id -u)" = 0 ]; then
	chown postgres .
	as=(setpriv --reuid=postgres --regid="$(id -g postgres)" --init-groups env HOME="$PWD")
fi
pgbench=("${as[@]}" "$bin/pgbench" -h "$PWD" -U bench)

case $1 in
start)
	[ -d data ] || "${as[@]}" "$bin/initdb" -D data -U bench -A trust --no-sync --locale=C >/dev/null
	"${as[@]}" "$bin/pg_ctl" -s -w -D data -l log -o "-c listen_addresses= -k '$PWD'" start
	[ -e loaded ] || { "${pgbench[@]}" -i -q -s 1 postgres 2>/dev/null && touch loaded; }
	head -n 1 data/postmaster.pid
	;;
bench) exec "${pgbench[@]}" -n -c 8 -j 2 -T "${3:-5}" "${@:4}" postgres ;;
stop) [ ! -e data/postmaster.pid ] || "${as[@]}" "$bin/pg_ctl" -s -w -D data -m fast stop ;;
*) echo "$0: '$1' is not start, bench or stop" >&2 && exit 2 ;;
esac
