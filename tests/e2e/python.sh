# shellcheck shell=bash
# CPython's frames and waits. TEST_PYTHON chooses the interpreter.
source "$ROOT/tests/lib.sh"
source "$ROOT/tests/explain.sh"
source "$ROOT/tests/runtimes.sh"

python=${TEST_PYTHON:-/usr/bin/python3}
# shellcheck disable=SC2034 # for tests/runtimes.sh
kitchen=("$python" "$PROGRAMS/kitchen.py") kitchen_source=kitchen.py
SOURCE='(\\.py|>)' SLEEP='nanosleep|do_select'

need_python() {
	need "$python"
	prepare
}

has_gil() { "$python" -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: 1)())'; }
need_gil() { has_gil || skip "needs a GIL"; }

# Before 3.11, time.sleep() is a select() on nothing.
NAPPING='(sleeping|waiting for a timeout)'

test_stacks_equal_pythons_own_even_for_code_that_comes_and_goes() {
	need "$python"
	need_bpf
	wakechain record -- "$python" "$PROGRAMS/witness.py" >told
	expect_witnessed told "$SOURCE" "$SLEEP"
	expect_no_match sleeps '_PyEval_EvalFrameDefault'
	wakechain collapse --view offcpu --native >native 2>errors
	expect_match native '_PyEval_EvalFrameDefault'
	expect_no_match native 'everywhere'
}

test_threads_that_were_already_asleep_in_a_container_have_their_frames() {
	need_python
	need unshare
	spawn unshare --fork --pid --kill-child --mount-proc setpriv --reuid=0 --bounding-set=-all \
		"$python" "$PROGRAMS/witness.py" asleep >told
	local outer=$!
	wait_until has_lines told 100
	sleep 0.2
	wakechain record -p $outer -d 0.2
	expect_witnessed told "$SOURCE" "$SLEEP"
	wakechain offcputime -f -p "$(pgrep -P $outer)" 0.2 >live 2>errors
	expect_match live ';descend;descend;.*<lambda>;pause;.*('"$SLEEP)"
	wakechain offcputime -f --native -p "$(pgrep -P $outer)" 0.2 >live 2>errors
	expect_no_match live descend
}

test_py_spy_sees_the_same_frames() {
	need_python
	need py-spy
	spawn "$python" "$PROGRAMS/witness.py" asleep >told
	local sleeper=$!
	wait_until has_lines told 100
	py-spy dump --json --pid $sleeper >spied 2>errors || skip "py-spy cannot read this version"
	jq -r '.[].frames | select(.[0].name == "pause") | reverse |
		map("\(.name | split(".")[-1]):\(.filename | split("/")[-1]):\(.line)") | join(";")' spied | sort -u >told
	wakechain record -p $sleeper -d 0.1
	wakechain collapse --view offcpu --lines 2>errors | grep pause | own_frames "$SOURCE" |
		sed -E 's/(^|;)[^;:]*\./\1/g' | sort -u | diff told -
}

test_native_frames_stay_between_the_interpreted_ones() {
	need "$python"
	need_bpf
	wakechain record -- "$python" -c 'import ctypes, time
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(a, b): return schedule()
def schedule(): return time.sleep(0.02) or 0
def arrange(): ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)
time.sleep(0.1)
arrange()'
	wakechain collapse --view offcpu --brief >lines 2>errors
	expect_match lines ';<module>;arrange;.*;(__GI_)?_*qsort[^;]*;.*;compare;schedule;.*(sleep|select)'
}

test_a_stack_that_is_too_deep_keeps_its_leaf_and_says_so() {
	need "$python"
	need_bpf
	wakechain record -- "$python" -c 'import threading, time
def down(n): return down(n - 1) if n else time.sleep(0.02)
threading.Event().wait(0.1)
down(400)'
	wakechain collapse --view offcpu 2>errors | grep -E "$SLEEP" >lines
	expect_match lines '^[^;]*;\[truncated\];(down;){256}[^d]'
}

test_a_python_that_is_started_again_and_again_has_its_frames_each_time() {
	need "$python"
	need_plain_build
	prepare_alone
	# shellcheck disable=SC2016 # the shell that is traced expands it
	wakechain record -- nice -n -5 sh -c 'for i in 1 2 3 4 5 6 7 8; do "$0" -S -c "import time
def nap_$i(): time.sleep(0.01)
nap_$i()"; done' "$python"
	wakechain collapse --view offcpu 2>errors | grep -E "$SLEEP" >lines
	expect_equal "$(grep -Eo 'nap_[0-9]' lines | sort -u | wc -l)" 8
}

test_a_version_that_is_not_known_gets_native_frames_and_one_line() {
	need "$python"
	need_bpf
	need nm objdump
	local file address offset
	file=$(realpath "$(command -v "$python")")
	address=$(nm -D --defined-only "$file" | awk '$3 == "Py_Version" { print "0x" $1 }')
	[ -n "$address" ] || skip "needs a program that exports Py_Version"
	offset=$(objdump -DF --start-address="$address" --stop-address=$((address + 1)) "$file" |
		sed -n 's/.*(File Offset: \(0x[0-9a-f]*\)):$/\1/p' | sed -n 1p)
	cp "$file" future
	printf '\x63' | dd of=future bs=1 seek=$((offset + 2)) conv=notrunc status=none
	PYTHONHOME=$("$python" -c 'import sys; print(sys.base_prefix)') \
		wakechain record -- sh -c './future -c "import time; time.sleep(0.05)"; ./future -c 1' 2>errors
	expect_equal "$(grep -c 'CPython 3.99.* is not a version whose frames' errors)" 1
	wakechain collapse --view offcpu >lines 2>errors
	expect_match lines "_PyEval_EvalFrameDefault.*($SLEEP)"
	expect_no_match lines '<module>'
}

test_a_lock_leads_to_the_line_of_its_holder() {
	need_python
	explain -- "${urgent[@]}" "$python" "$PROGRAMS/kitchen.py" lock
	expect_summary "was $NAPPING in .* under bake $(at bake)"
	# Without the GIL a thread can keep the lock for all its turns, and most of the path is then its own.
	! has_gil || expect_summary "waited for a Python lock in write $(at oven), "
	wakechain explain --waits >answer 2>errors
	wakechain explain --waits --json >answer.json 2>errors
	expect_summary "waited for a Python lock in write $(at oven), behind .* under bake $(at bake)"
}

test_a_pools_idle_workers_are_set_aside_and_its_result_is_awaited() {
	need_python
	explain_kitchen pool
	expect_summary "waited for a pool's result in pool $(at result), behind .* under bake $(at bake)"
	expect_json '.idle_ns > 2.5 * .duration_ns'
}

test_a_full_queue_leads_to_its_consumer() {
	need_python
	explain_kitchen queue
	expect_summary "waited for room in a queue in full_queue $(at put), behind .* under bake"
}

test_a_wait_for_the_gil_names_what_its_holder_ran() {
	need "$python"
	need_gil
	prepare_alone
	local waited
	waited="waited for Python's interpreter lock in greet $(at greet), held by"
	explain_kitchen gil
	expect_summary "$waited .* running on a CPU, mostly in knead"
	explain_kitchen gil-kept
	expect_summary "$waited .* running on a CPU, mostly in match under parse_menu $(at menu)"
	explain_kitchen gil-asleep
	expect_summary "$waited .* sleeping in .* under ask_supplier $(at supplier)"
}

test_a_sleep_in_a_coroutine_holds_up_its_loop() {
	need_python
	explain_kitchen loop
	expect_summary "holding up its event loop, $NAPPING in .* under bake $(at bake)"
	expect_json '.causes[0].reason == "holds_event_loop" and .total_ns < .duration_ns'
}

test_collections_are_told_from_the_code_that_set_them_off() {
	need "$python"
	need_gil
	prepare_alone
	explain_kitchen garbage
	expect_summary "of it in garbage collection under stack_plates $(at plates)"
}

test_the_table_of_offsets_agrees_with_this_interpreters_headers() {
	need "$python" cc
	"$ROOT/scripts/runtimes/python-layout" "$python" >offsets 2>errors || skip "needs Python's headers"
	sed -n 's/^\t{ AT(\(.*\)), *{\(.*\)} },$/\1\2/p' "$ROOT/runtimes/python/versions.c" | tr -d , |
		awk 'NR == FNR { wanted[$1] = $2; next }
			{ for (i = 2; i <= NF; i++) if ($i != wanted[$1] + 0) differs[i]; columns = NF }
			END { for (i = 2; i <= columns; i++) if (!(i in differs)) exit 0; exit 1 }' offsets - ||
		fail "no column has: $(cat offsets)"
}
