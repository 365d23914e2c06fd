#include "sources/perf/diagnosis.h"

#include "base/buf.h"
#include "base/text.h"
#include "sources/perf/parse/payload.h"

/* `buffer` is an option for perf record, or "". */
#define REMEDY(buffer)                                                                             \
	"\n  To record and print what is needed:"                                                  \
	"\n    perf record -a -g " buffer "-e sched:sched_switch -e sched:sched_waking"            \
	" -e sched:sched_wakeup_new -- sleep 10"                                                   \
	"\n    " PERF_SCRIPT_COMMAND " > perf.txt"

/* So many gaps are put down to the start and the end of the recording. */
enum {
	EDGE_GAPS = 4
};

enum {
	NEVER_SEEN,
	ON_CPU,
	OFF_CPU,
};

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	map_deinit(&diagnosis->places);
	map_deinit(&diagnosis->holders);
}

static void move(struct diagnosis *diagnosis, int32_t tid, uint64_t place)
{
	if (!tid)
		return;
	struct map_entry *thread = map_slot(&diagnosis->places, tid);
	diagnosis->thread_gaps += thread->value == place;
	thread->value = place;
}

static void add_switch(struct diagnosis *diagnosis, const struct perf_record *record)
{
	int32_t prev = record->payload.task.tid, next = record->payload.next.tid;
	diagnosis->no_stack += !record->has_stack;
	diagnosis->from_idle += !prev;
	diagnosis->to_idle += !next;
	diagnosis->foreign_ids |= record->tid >= 0 && record->tid != prev;
	move(diagnosis, prev, OFF_CPU);
	move(diagnosis, next, ON_CPU);
	if (record->cpu >= 0) {
		struct map_entry *holder = map_slot(&diagnosis->holders, record->cpu);
		diagnosis->cpu_gaps += holder->value && holder->value != (uint64_t)prev + 1;
		holder->value = (uint64_t)next + 1;
	}
}

/* Returns false if it only repeats a tracepoint, or the record of the other thread. */
static bool add_switch_record(struct diagnosis *diagnosis, const struct perf_record *record)
{
	bool is_out = record->kind == PERF_SWITCH_OUT;
	int32_t tid = record->tid, next = is_out ? record->payload.next.tid : tid;
	uint64_t none = 0, *holder = record->cpu < 0
					     ? &none
					     : &map_slot(&diagnosis->holders, record->cpu)->value;
	if (tid == -1 && is_out && *holder && *holder != (uint64_t)next + 1)
		tid = diagnosis->dead_tid = (int32_t)*holder - 1;
	if (tid < 0 || (tid ? map_get(&diagnosis->places, tid) == (is_out ? OFF_CPU : ON_CPU)
			    : !is_out || *holder > 1))
		return false;
	move(diagnosis, tid, is_out ? OFF_CPU : ON_CPU);
	if (is_out && next > 0)
		move(diagnosis, next, ON_CPU);
	*holder = next < 0 ? 0 : (uint64_t)next + 1;
	diagnosis->usable[record->kind]++;
	return true;
}

bool diagnosis_add(struct diagnosis *diagnosis, const struct perf_record *record)
{
	if (record->kind == PERF_LOST) {
		diagnosis->lost_events += record->period;
		return false;
	}
	if (perf_is_switch_record(record->kind))
		return record->has_time && add_switch_record(diagnosis, record);
	if (record->kind == PERF_OFF_CPU)
		return false;
	bool no_payload = payload_expected(record->kind) && !record->has_payload;
	diagnosis->no_name += slice_empty(record->event);
	diagnosis->no_time += !record->has_time;
	diagnosis->no_payload += no_payload;
	if (!record->has_time || no_payload)
		return false;
	diagnosis->usable[record->kind]++;
	if (record->kind == PERF_SWITCH)
		add_switch(diagnosis, record);
	return true;
}

static const char *why_no_switches(const struct diagnosis *diagnosis)
{
	if (diagnosis->no_payload)
		return "its scheduler events have no payloads (prev_pid=... and so on): `-F` left out "
		       "`trace`, or this perf was built without libtraceevent (see `perf version "
		       "--build-options`)";
	if (diagnosis->no_name)
		return "its events have no names: `-F` left out `event`";
	if (diagnosis->no_time)
		return "its events have no time stamps: `-F` left out `time`";
	if (diagnosis->usable[PERF_CPU_SAMPLE])
		return "it has CPU samples, which `wakechain stackcollapse-perf` folds, but no "
		       "sched:sched_switch events";
	return "it has no sched:sched_switch events";
}

int diagnosis_check(const struct diagnosis *diagnosis, const char *input_name, struct error *err)
{
	if (diagnosis->usable[PERF_SWITCH] || diagnosis->usable[PERF_SWITCH_OUT])
		return 0;
	return error_set(err, "%s cannot be replayed: %s" REMEDY(""), input_name,
			 why_no_switches(diagnosis));
}

/*
 * Without -a, perf sees a thread leave its CPU, but sees it come back only when it takes over from
 * another thread that perf is watching.
 */
static bool looks_per_task(const struct diagnosis *diagnosis)
{
	return (diagnosis->to_idle > 1 && !diagnosis->from_idle && diagnosis->thread_gaps) ||
	       (diagnosis->thread_gaps > EDGE_GAPS &&
		diagnosis->thread_gaps > diagnosis->usable[PERF_SWITCH] / 2);
}

void diagnosis_add_wake_faults(struct buf *out, const struct diagnosis *diagnosis,
			       bool shows_wakers)
{
	const uint64_t *usable = diagnosis->usable;
	if (usable[PERF_WAKING])
		return;
	if (!usable[PERF_WAKEUP] && !usable[PERF_STAT_SLEEP])
		buf_add_string(out,
			       "\n  It has no wake events, so nothing says who ended a sleep.");
	else if (shows_wakers)
		buf_printf(
			out,
			"\n  Its wakes come from %s, which often fires on the woken thread's CPU "
			"and so hides the waker; sched_waking does not.",
			usable[PERF_WAKEUP] ? "sched_wakeup" : "sched_stat_*");
}

/* Says where events are missing. Returns whether a larger buffer for perf would help. */
static bool add_gaps(struct buf *out, const struct diagnosis *diagnosis)
{
	if (diagnosis->lost_events) {
		buf_printf(out, "\n  perf lost %s events, so waits may be missing or run together.",
			   text_count(diagnosis->lost_events).text);
		return true;
	}
	if (diagnosis->usable[PERF_SWITCH_IN] > EDGE_GAPS || looks_per_task(diagnosis)) {
		buf_add_string(out,
			       "\n  It does not look system-wide (-a): it misses the wakes and "
			       "switches that come from other tasks and from idle CPUs.");
		return false;
	}
	/* perf starts and stops one CPU at a time, so a few threads always slip through. */
	uint64_t gaps = diagnosis->cpu_gaps;
	if (!gaps && diagnosis->thread_gaps > EDGE_GAPS + diagnosis->usable[PERF_SWITCH] / 1000)
		gaps = diagnosis->thread_gaps;
	if (gaps)
		buf_printf(out,
			   "\n  Switches are missing in %s place%s: perf lost events, or did not "
			   "watch every CPU.",
			   text_count(gaps).text, gaps > 1 ? "s" : "");
	return gaps;
}

char *diagnosis_advice(const struct diagnosis *diagnosis, const char *input_name, bool shows_wakers)
{
	struct buf out = { 0 };
	buf_printf(&out, "%s cannot give a full answer.", input_name);
	size_t faultless_size = out.size;
	diagnosis_add_wake_faults(&out, diagnosis, shows_wakers);
	bool overflowed = add_gaps(&out, diagnosis);
	if (!diagnosis->usable[PERF_SWITCH])
		buf_printf(
			&out,
			"\n  Its switches are perf's own records, which give every sleep the state S%s.",
			diagnosis->usable[PERF_SWITCH_SAMPLE]
				? ""
				: ", and no stack unless it has `-g -e cs -c 1`");
	else if (diagnosis->no_stack == diagnosis->usable[PERF_SWITCH])
		buf_add_string(&out,
			       "\n  It has no stacks: it was recorded without -g, or printed "
			       "with -G or with a -F such as +pid that leaves out ip and sym.");
	if (diagnosis->no_payload)
		buf_printf(&out, "\n  Scheduler events with no payload to read were left out: %s.",
			   text_count(diagnosis->no_payload).text);
	if (diagnosis->foreign_ids && shows_wakers)
		buf_add_string(&out,
			       "\n  Its headers do not show the kernel's thread ids: -F has pid "
			       "without tid, or perf ran in a pid namespace.");
	if (out.size == faultless_size) {
		buf_deinit(&out);
		return NULL;
	}
	buf_add_string(&out, overflowed ? REMEDY("-m 64M ") : REMEDY(""));
	buf_string(&out);
	return out.data;
}
