# shellcheck shell=bash
# A server in each language. Source it after scripts/bench/lib.bash.
TALLY=$TESTDATA/runtimes/tally
read -ra SERVERS <<<"${SERVERS:-gunicorn java php node puma go}"
export PYTHONDONTWRITEBYTECODE=1

# start_server NAME: sets `server` and `port`. Fails if it is not installed.
start_server() {
	peer "$1" || return
	local command
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	case $1 in
	gunicorn) command=(gunicorn --threads 4 --bind "127.0.0.1:$port" --chdir "$TALLY" tally) ;;
	java) command=(java -Dsun.net.httpserver.nodelay=true "$TALLY/Tally.java" "$port") ;;
	php) command=(php -q -S "127.0.0.1:$port" "$TALLY/tally.php") ;;
	node) command=(node "$TALLY/tally.js" "$port") ;;
	puma) command=(puma --config "$TALLY/tally.rb" --threads 4:4 --bind "tcp://127.0.0.1:$port") ;;
	go) go build -o tally "$TALLY/tally.go" && command=(./tally "$port") ;;
	esac
	spawn "${command[@]}" >"$1.log" 2>&1
	# shellcheck disable=SC2034 # for the caller
	server=$!
	wait_until curl -sf --noproxy '*' -o /dev/null "http://127.0.0.1:$port/1"
}
