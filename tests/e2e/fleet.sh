# shellcheck shell=bash
# The saves of two hosts, in real servers of ClickHouse and in DuckDB.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/watch.sh"

FLEET=$ROOT/packaging/fleet

# stall_on HOST CHORE MILLISECONDS OPTION...: leaves two saves that both have the stall.
stall_on() {
	# shellcheck disable=SC2016,SC2034 # the inner shell expands it, and start_watcher uses it
	local watcher_prefix=(unshare -u sh -c 'hostname "$0"; exec "$@"' "$1")
	start_watcher -p "$bakery" --keep 10 --slower-than 300ms "${@:4}"
	order "$2" "$3"
	wait_until logged 1 ': saved '
	save_now
	stop_watcher
	expect_no_match log 'the hook'
}

stall_on_two_hosts() {
	prepare
	unshare -u true || skip "needs a UTS namespace"
	open_bakery "${urgent[@]}"
	spawn "${urgent[@]}" "$WORKLOADS/bakery" visit bakery.sock 3 10000
	stall_on north deliver 400 "$@"
	stall_on south nap 900 "$@"
}

# Each of the three clients has waited once on each host, though two saves tell of it.
expect_answers() {
	expect_match answers '^request	baker[^	]*: sleeping in clock_nanosleep under nap[^	]*	nap	2\.[67][0-9]*	0(\.0)?$'
	expect_match answers '^south	request	baker.* under nap.*	2\.[67][0-9]*	0(\.0)?$'
	expect_match answers '^north	request	sleep: sleeping.*	1\.[12][0-9]*	0(\.0)?$'
	expect_match answers '^20[0-9-]+ [0-9:.]+	south	bakery	a mutex	0\.[89][0-9]*	baker'
	expect_match answers '^sleep	bakery	timer	1	1\.[56]'
	expect_match answers '^[0-9]{2}	1	[12]	[0-9]+	0\.9'
}

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# start_shard PORT: one of the cluster on ${ports[@]}.
start_shard() {
	mkdir "$1"
	cat >"$1/config.xml" <<-END
		<yandex>
		<logger><level>warning</level><log>$PWD/$1/log</log></logger>
		<listen_host>127.0.0.1</listen_host><tcp_port>$1</tcp_port>
		<path>$PWD/$1/</path><mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
		<remote_servers><wakechain>
		$(printf '<shard><replica><host>127.0.0.1</host><port>%s</port></replica></shard>' "${ports[@]}")
		</wakechain></remote_servers>
		<users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota></default></users>
		</yandex>
	END
	spawn clickhouse-server --config-file="$PWD/$1/config.xml" >"$1/out" 2>&1
	wait_until ask "$1" --query 'SELECT 1' >/dev/null 2>&1
	ask "$1" --multiquery <"$FLEET/schema.sql"
}

ask() { clickhouse-client --host 127.0.0.1 --port "$@"; }

test_the_hook_loads_two_shards_and_the_queries_find_the_causes() {
	need clickhouse-server clickhouse-client python3
	local ports=("$(free_port)" "$(free_port)") port
	for port in "${ports[@]}"; do start_shard "$port"; done
	stall_on_two_hosts --exec "${FLEET@Q}/load-clickhouse --host 127.0.0.1 --port ${ports[0]}"
	for port in "${ports[@]}"; do ask "$port" --query 'SELECT DISTINCT host FROM wakechain.waits_here' | xargs; done >hosts
	expect_equal "$(sort hosts)" $'north\nsouth'
	ask "${ports[1]}" --database wakechain --multiquery <"$FLEET/queries.sql" >answers
	expect_answers
}

test_duckdb_gives_the_same_answers() {
	need duckdb
	stall_on_two_hosts
	local save
	for save in saves/*.data; do
		wakechain export "$save" --format csv --min 10ms -o "${save#*/}.waits.csv"
		wakechain export "$save" --format csv --view request --slower-than 10ms -o "${save#*/}.requests.csv"
	done
	cat "$FLEET"/{duckdb,queries}.sql | TZ=UTC duckdb -bail -list -noheader -separator $'\t' >answers
	expect_answers
}
