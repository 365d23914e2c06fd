#!/usr/bin/env bash
# PostgreSQL with eight clients that all update one row. It listens on a unix socket only.
#
#   pg.sh start FOLDER              make the cluster if need be, start it, print the server's pid
#   pg.sh bench FOLDER SECONDS ...  run pgbench; more of its flags may follow
#   pg.sh mix FOLDER SECONDS        64 clients instead, which reach the row in ten different ways
#   pg.sh stop FOLDER
#
# PGBIN names the folder of PostgreSQL's programs. Root runs them as the user postgres.
set -euo pipefail
[ $# -ge 2 ] || {
	echo "usage: $0 start FOLDER | bench FOLDER SECONDS | mix FOLDER SECONDS | stop FOLDER" >&2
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

statements() {
	local row='pgbench_branches WHERE bid = 1'
	local bump='UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1'
	cat <<-END
		$bump;
		$bump RETURNING bbalance;
		WITH moved AS ($bump RETURNING bid) SELECT count(*) FROM moved;
		SELECT * FROM $row FOR UPDATE;
		SELECT * FROM $row LIMIT 1 FOR NO KEY UPDATE;
		SELECT count(*) FROM (SELECT bid FROM pgbench_branches FOR UPDATE) AS locked;
		INSERT INTO pgbench_branches VALUES (1, 0) ON CONFLICT (bid) DO UPDATE SET bbalance = 0;
		MERGE INTO pgbench_branches USING (SELECT 1 AS id) AS one ON bid = id WHEN MATCHED THEN UPDATE SET bbalance = 1;
		DO 'BEGIN $bump; END';
		EXPLAIN ANALYZE $bump;
	END
}

case $1 in
start)
	[ -d data ] || "${as[@]}" "$bin/initdb" -D data -U bench -A trust --no-sync --locale=C >/dev/null
	"${as[@]}" "$bin/pg_ctl" -s -w -D data -l log -o "-c listen_addresses= -k '$PWD'" start
	[ -e loaded ] || { "${pgbench[@]}" -i -q -s 1 postgres 2>/dev/null && touch loaded; }
	head -n 1 data/postmaster.pid
	;;
bench) exec "${pgbench[@]}" -n -c 8 -j 2 -T "${3:-5}" "${@:4}" postgres ;;
mix)
	statements | "${as[@]}" split -l 1 - statement-
	scripts=(statement-*)
	exec "${pgbench[@]}" -n -c 64 -j 2 -T "${3:-5}" "${scripts[@]/#/--file=}" postgres
	;;
stop) [ ! -e data/postmaster.pid ] || "${as[@]}" "$bin/pg_ctl" -s -w -D data -m fast stop ;;
*) echo "$0: '$1' is not start, bench, mix or stop" >&2 && exit 2 ;;
esac
