#!/usr/bin/env bash
# Requests in real servers, beside their clients' own timing; what watching sockets costs; and how
# it bears many connections. PARTS chooses among `truth`, `cost` and `scale`.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"
need_bpf
need python3 jq ss
SERVERS=$TESTDATA/servers
PATH=$PATH:/usr/sbin

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
listens() { [ -n "$(ss -Hltn "sport = :$1")" ]; }

# start COMMAND...: a server that listens on `port`. Sets `server`.
start() {
	spawn "$@" >>servers.log 2>&1
	server=$!
	wait_until listens "$port"
}

# begin ARGUMENT...: of record. finish ends it, and leaves the requests in found.json.
begin() {
	rm -f wakechain.data
	spawn wakechain-record "$@" 2>record.log
	recorder=$!
	wait_until test -s wakechain.data
}

finish() {
	kill -TERM "$recorder"
	wait "$recorder"
	wakechain explain --json >answer.json 2>/dev/null
	jq '.requests[0] // {count: 0, longest_ns: 0}' answer.json >found.json
}

# visit CLIENT-ARGUMENT...: records the server while a client that has already connected is at work.
visit() {
	rm -f go timed
	spawn python3 "$SERVERS/timed_client.py" --after go "$@" >timed
	local client=$!
	wait_until test -s timed
	begin -p "$server"
	touch go
	wait "$client"
	finish
}

percent_off() { calc "100 * sqrt(($(jq ".$1" found.json) / $(tail -n 1 timed | jq ".$1") - 1) ^ 2)"; }

# compare TITLE PROTOCOL ADDRESS REQUEST...
compare() {
	visit "${@:2}" --connections 3 --idle 5 --count 100
	row "$1: count, % off" "$(percent_off count)" '<=' 1
	row "$1: p50, % off" "$(percent_off p50_ns)" '<=' 5
	row "$1: p99, % off" "$(percent_off p99_ns)" '<=' 5
	local total
	total=$(wakechain collapse --view request --unit ns 2>/dev/null | awk '{ ns += $NF } END { printf "%.0f", ns }')
	[ "$total" = "$(jq .total_ns found.json)" ] || fail "$1: the parts do not add up"
}

expect_no_latency() { row "$1: longest latency, ms" "$(jq '.longest_ns / 1e6' found.json)" '<=' "${2:-50}"; }

start_redis() {
	port=$(free_port)
	start redis-server --bind 127.0.0.1 --port "$port" --save '' --enable-debug-command local
}

truth_of_redis() {
	start_redis
	compare Redis redis "$port" 'DEBUG SLEEP 0.006' 'DEBUG SLEEP 0.004'
	visit redis "$port" 'BLPOP nothing 1' --connections 3 --count 2
	expect_no_latency 'Redis, BLPOP that times out'
	end_job "$server" 2>/dev/null
}

truth_of_postgres() {
	local pg=$TESTDATA/workloads/pg.sh
	defer "$pg" stop "$SCRATCH/pg"
	server=$("$pg" start "$SCRATCH/pg")
	compare PostgreSQL postgres "$(compgen -G "$SCRATCH/pg/.s.PGSQL.*[0-9]")" 'SELECT pg_sleep(0.008)' 'SELECT pg_sleep(0.008)' 'SELECT pg_sleep(0.02)'
	"$pg" stop "$SCRATCH/pg"
}

truth_of_mariadb() {
	mkdir -p my
	port=$(free_port)
	start mariadbd --no-defaults --user=root --datadir="$SCRATCH/my" --socket="$SCRATCH/my.sock" \
		--bind-address=127.0.0.1 --port="$port" --skip-grant-tables --innodb-log-file-size=8M
	sleep 1
	compare MariaDB mariadb "$port" 'DO SLEEP(0.008)' 'DO SLEEP(0.008)' 'DO SLEEP(0.02)'
	end_job "$server" 2>/dev/null
}

start_php() {
	echo '<?php usleep(8000); header("Content-Length: 2"); echo "ok";' >page.php
	port=$(free_port)
	printf '%s\n' '[global]' "error_log = $SCRATCH/fpm.log" '[www]' "listen = 127.0.0.1:$port" \
		'pm = static' 'pm.max_children = 10' >fpm.conf
	start "$(compgen -c php-fpm | sort -V | tail -n 1)" -F -R -y "$SCRATCH/fpm.conf"
	defer kill "$server"
}

truth_of_the_web() {
	start_php
	compare php-fpm fastcgi "$port" "$SCRATCH/page.php"
	local php=$port secure h2
	port=$(free_port) secure=$(free_port) h2=$(free_port)
	openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test 2>/dev/null
	head -c 30M /dev/zero >large.bin
	cat >nginx.conf <<END
daemon off; user root; pid nginx.pid; master_process off; events {}
http {
  access_log off; sendfile on; keepalive_timeout 2; root $SCRATCH; client_body_temp_path tmp;
  fastcgi_temp_path tmp; proxy_temp_path tmp; scgi_temp_path tmp; uwsgi_temp_path tmp;
  ssl_certificate cert.pem; ssl_certificate_key key.pem;
  server {
    listen 127.0.0.1:$port; listen 127.0.0.1:$secure ssl; listen 127.0.0.1:$h2 http2;
    location ~ php { fastcgi_pass 127.0.0.1:$php; fastcgi_param SCRIPT_FILENAME $SCRATCH\$uri;
      fastcgi_param REQUEST_METHOD \$request_method; }
  }
}
END
	start nginx -p "$SCRATCH" -c nginx.conf -e stderr
	compare nginx http "$port" /page.php
	compare 'nginx with TLS' https "$secure" /page.php
	visit https "$secure" /page.php --connections 3 --linger 2.5
	expect_no_latency 'nginx with TLS, keep-alive expiry'
	if peer curl; then
		begin -p "$server"
		curl -s --noproxy '*' --limit-rate 15M -o /dev/null "http://127.0.0.1:$port/large.bin"
		finish
		expect_no_latency 'nginx, a download of 2 s'
		begin -p "$server"
		head -c 100K /dev/zero | curl -s --noproxy '*' --limit-rate 60K --data-binary @- -o /dev/null "http://127.0.0.1:$port/page.php"
		finish
		expect_no_latency 'nginx, a slow upload'
	fi
	if peer h2load; then
		begin -p "$server"
		h2load -n 400 -c 2 -m 4 "http://127.0.0.1:$h2/page.php" >/dev/null
		finish
		row 'nginx, HTTP/2: requests claimed' "$(jq .count found.json)" '<=' 0
	fi
	end_job "$server" 2>/dev/null
}

truth_of_node() {
	local h2
	port=$(free_port) h2=$(free_port)
	start node "$SERVERS/shop.js" "$port" "$h2"
	compare Node http "$port" /8 /8 /20
	visit http "$port" /1000 --connections 3 --count 2
	expect_no_latency 'Node, long polls'
	if peer h2load; then
		begin -p "$server"
		h2load -n 400 -c 2 -m 4 "http://127.0.0.1:$h2/"{8,20,13} >/dev/null
		finish
		row 'Node, HTTP/2: requests claimed' "$(jq .count found.json)" '<=' 0
	fi
	end_job "$server" 2>/dev/null
}

truth_of_go() {
	GOCACHE=$SCRATCH/go-cache go build -o shop "$SERVERS/shop.go"
	port=$(free_port)
	start ./shop "$port"
	compare Go http "$port" /8 /8 /20
	end_job "$server" 2>/dev/null
}

truth_of_java() {
	javac -d . "$SERVERS/Shop.java"
	port=$(free_port)
	start java -cp . Shop "$port"
	compare Java http "$port" /8 /8 /20
	end_job "$server" 2>/dev/null
}

part_truth() {
	table "Requests, beside their clients' timing"
	! peer redis-server || truth_of_redis
	! compgen -G "${PGBIN:-/usr/lib/postgresql/*/bin}/pgbench" >/dev/null || truth_of_postgres
	! peer mariadbd || truth_of_mariadb
	! { peer nginx && peer openssl && compgen -c php-fpm >/dev/null; } || truth_of_the_web
	! peer node || truth_of_node
	! peer go || truth_of_go
	! peer javac || truth_of_java
}

# compare_cost TITLE LOAD...: the load prints its rate. Each round has it untraced, and traced both ways.
compare_cost() {
	local way round ways=(with without)
	rm -f ./*.rates
	for ((round = 0; round < 2 * RUNS; round++)); do
		"${@:2}" >>plain.rates
		ways=("${ways[1]}" "${ways[0]}")
		for way in "${ways[@]}"; do
			# shellcheck disable=SC2046 # no word, or one
			begin -p "$server" $([ "$way" = with ] || echo --no-requests)
			"${@:2}" >>"$way.rates"
			kill -TERM "$recorder" && wait "$recorder"
		done
	done
	for way in without with; do
		paste plain.rates $way.rates | awk '{ print 1e6 / $2 - 1e6 / $1 }' >$way.added
		row "$1: us added to each, $way requests" "$(median <$way.added)"
		row "$1: its standard error" "$(median_error <$way.added)"
	done
	row "$1: us for each, untraced" "$(ratio 1e6 "$(median <plain.rates)")"
	[[ $1 == *outside* ]] || row "$1: cost with requests, times that without" "$(ratio "$(median <with.added)" "$(median <without.added)")" '<=' 1.25
}

redis_rate() { redis-benchmark -p "$port" -n 100000 -t get --csv | awk -F '"' 'END { print $4 }'; }
pgbench_rate() { "$TESTDATA/workloads/pg.sh" bench "$SCRATCH/pg" 2 2>/dev/null | awk '/^tps/ { print $3 }'; }

part_cost() {
	table 'What watching sockets costs'
	local pg=$TESTDATA/workloads/pg.sh
	defer "$pg" stop "$SCRATCH/pg"
	server=$("$pg" start "$SCRATCH/pg")
	compare_cost pgbench pgbench_rate
	"$pg" stop "$SCRATCH/pg"
	peer redis-benchmark || return 0
	start_redis
	compare_cost 'redis-benchmark' redis_rate
	local redis=$server
	spawn sleep 1000
	server=$!
	compare_cost 'Redis outside the target' redis_rate
	end_job "$redis" 2>/dev/null
}

report_scale() {
	local peak
	peak=$(awk '/^VmHWM/ { print $2 / 1000 }' "/proc/$recorder/status")
	finish
	row "$1: requests found, of $2" "$(jq '[.requests[].count] | add' answer.json)" '>=' "$2"
	row "$1: events lost" "$(sed -n 's/.* \([0-9,]*\) lost.*/\1/p' record.log | tr -d ,)" '<=' 0
	row "$1: the recorder's peak MB" "$peak" '<=' 200
}

# Five servers share the connections, since a process may not be allowed so many files.
part_scale() {
	peer redis-benchmark || return 0
	table 'Many connections'
	ulimit -n 11000
	local i seconds servers='' clients=()
	rm -f go
	for i in 1 2 3 4 5; do
		port=$(free_port)
		start redis-server --bind 127.0.0.1 --port "$port" --save '' --maxclients 10100 --tcp-backlog 4096
		servers+=,$server
		spawn python3 -c '
import os, socket, sys, time
kept = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(10000)]
print("ready", flush=True)
while not os.path.exists("go"): time.sleep(0.1)
for one in kept: one.send(b"PING\r\n") and one.recv(16)
print("done", flush=True)
time.sleep(600)' "$port" >many-$i
		clients+=("$!")
		wait_until test -s many-$i
	done
	begin -p "${servers#,}"
	touch go
	for i in 1 2 3 4 5; do wait_until grep -q 'done' many-$i; done
	report_scale '50,000 open' 50000
	for i in "${clients[@]}"; do end_job "$i" 2>/dev/null; done

	begin -p "$server"
	seconds=$EPOCHREALTIME
	redis-benchmark -p "$port" -n 100000 -k 0 -c 10 -t get >/dev/null 2>&1
	row 'new connections a second' "$(calc "100000 / ($EPOCHREALTIME - $seconds)")" '>=' 5000
	report_scale 'one connection each' 100000
}

for part in ${PARTS:-truth cost scale}; do "part_$part"; done
