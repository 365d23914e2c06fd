#include "sources/perf/parse/payload.h"

#include "base/alloc.h"

#define EVENT(name, kind)                                                                          \
	{                                                                                          \
		name, sizeof(name) - 1, kind                                                       \
	}

static const struct {
	const char *name;
	size_t size;
	enum perf_kind kind;
} events[] = {
	EVENT("sched_switch", PERF_SWITCH),
	EVENT("sched_waking", PERF_WAKING),
	EVENT("sched_wakeup", PERF_WAKEUP),
	EVENT("sched_wakeup_new", PERF_WAKEUP_NEW),
	EVENT("sched_stat_sleep", PERF_STAT_SLEEP),
	EVENT("sched_stat_blocked", PERF_STAT_SLEEP),
	EVENT("sched_process_exec", PERF_EXEC),
	EVENT("cpu-clock", PERF_CPU_SAMPLE),
	EVENT("task-clock", PERF_CPU_SAMPLE),
	EVENT("cycles", PERF_CPU_SAMPLE),
	EVENT("cpu-cycles", PERF_CPU_SAMPLE),
	EVENT("offcpu-time", PERF_OFF_CPU),
	EVENT("cs", PERF_SWITCH_SAMPLE),
	EVENT("context-switches", PERF_SWITCH_SAMPLE),
};

/* Modifiers and terms may follow the name: "cycles:ppp", "cpu-clock/freq=99/". */
static enum perf_kind kind_at_start(struct slice text)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		size_t size = events[i].size;
		if (size <= slice_size(text) && text.start[size - 1] == events[i].name[size - 1] &&
		    (size == slice_size(text) || strchr(":/,", text.start[size])) &&
		    memcmp(text.start, events[i].name, size) == 0)
			return events[i].kind;
	}
	return PERF_OTHER;
}

enum perf_kind payload_kind(struct slice event)
{
	slice_take(&event, "sched:");
	enum perf_kind kind = kind_at_start(event);
	/* The name may follow its PMU's: "cpu_core/cycles/P". */
	const char *slash = kind == PERF_OTHER ? slice_find(event, "/") : NULL;
	return slash ? kind_at_start((struct slice){ slash + 1, event.end }) : kind;
}

/* Takes the name of the PMU of one kind of core. */
static bool take_core(struct slice *event)
{
	const char *slash = slice_find(*event, "/");
	if (!slash || !(slice_starts(*event, "cpu_") || slice_starts(*event, "armv") ||
			slice_starts(*event, "apple_")))
		return false;
	event->start = slash + 1;
	return true;
}

bool payload_is_same_event(struct slice one, struct slice other)
{
	return slice_equal(one, other) ||
	       (take_core(&one) && take_core(&other) && slice_equal(one, other));
}

static inline bool take_tid(struct slice *text, int32_t *tid)
{
	uint64_t value;
	if (!slice_take_number(text, &value) || value > INT32_MAX)
		return false;
	*tid = (int32_t)value;
	return true;
}

static inline bool take_priority(struct slice *text)
{
	uint64_t ignored;
	slice_take(text, "-");
	return slice_take_number(text, &ignored);
}

/* Before Linux 4.14, the state had the kernel's own bits. */
enum {
	OLD_PARKED_BITS = 0x200,
	OLD_IDLE_BITS = 0x402,
};

/* libtraceevent prints the raw bits when it cannot follow the kernel's format. */
static char state_of_bits(struct slice word)
{
	static const char letters[] = "SDTtXZPI";
	uint64_t bits = 0;
	(slice_take(&word, "0x") ? slice_take_hex : slice_take_number)(&word, &bits);
	if ((bits & OLD_IDLE_BITS) == OLD_IDLE_BITS)
		return 'I';
	if (bits == OLD_PARKED_BITS)
		return 'P';
	return (char)(bits & 0xff ? letters[__builtin_ctzll(bits)] : 'R');
}

static inline bool take_state(struct slice *text, struct perf_payload *payload)
{
	struct slice word = { text->start, text->start };
	while (word.end < text->end && *word.end != ' ')
		word.end++;
	if (slice_empty(word))
		return false;
	text->start = word.end;
	payload->state = *word.start;
	if (is_digit(*word.start))
		payload->state = state_of_bits(word);
	/* This is how old kernels and old plugins print an idle kernel thread. */
	else if (slice_is(word, "D|N") || (payload->from_plugin && slice_is(word, "W")))
		payload->state = 'I';
	return true;
}

/*
 * A thread's name may hold anything, so its end is found by what follows it. Each of these takes
 * the text that follows one kind of name, and stores the ids in it. In the kernel's form that text
 * is longer than any name, so the first place where it fits is the right one.
 */
typedef bool take_after_name(struct slice *text, struct perf_payload *payload);

static inline bool after_prev(struct slice *text, struct perf_payload *payload)
{
	return slice_take(text, " prev_pid=") && take_tid(text, &payload->task.tid) &&
	       slice_take(text, " prev_prio=") && take_priority(text) &&
	       slice_take(text, " prev_state=") && take_state(text, payload) &&
	       (slice_take(text, " ==> next_comm=") || slice_take(text, " next_comm="));
}

static inline bool after_next(struct slice *text, struct perf_payload *payload)
{
	return slice_take(text, " next_pid=") && take_tid(text, &payload->next.tid) &&
	       slice_take(text, " next_prio=");
}

static inline bool after_woken(struct slice *text, struct perf_payload *payload)
{
	return slice_take(text, " pid=") && take_tid(text, &payload->task.tid) &&
	       slice_take(text, " prio=") && take_priority(text) &&
	       (slice_take(text, " target_cpu=") || slice_take(text, " success="));
}

static inline bool after_slept(struct slice *text, struct perf_payload *payload)
{
	return slice_take(text, " pid=") && take_tid(text, &payload->task.tid) &&
	       slice_take(text, " delay=") && slice_take_number(text, &payload->delay_ns) &&
	       (slice_take(text, " [ns") || slice_empty(*text));
}

static inline bool after_program(struct slice *text, struct perf_payload *payload)
{
	return slice_take(text, " pid=") && take_tid(text, &payload->task.tid) &&
	       slice_take(text, " old_pid=") && take_tid(text, &payload->next.tid);
}

static inline bool take_plugin_task(struct slice *text, struct perf_task *task)
{
	return slice_take(text, ":") && take_tid(text, &task->tid) && slice_take(text, " [") &&
	       take_priority(text) && slice_take(text, "]");
}

static bool after_plugin_prev(struct slice *text, struct perf_payload *payload)
{
	return take_plugin_task(text, &payload->task) && slice_take(text, " ") &&
	       take_state(text, payload) && slice_take(text, " ==> ");
}

static bool after_plugin_next(struct slice *text, struct perf_payload *payload)
{
	return take_plugin_task(text, &payload->next);
}

static bool after_plugin_woken(struct slice *text, struct perf_payload *payload)
{
	return take_plugin_task(text, &payload->task) &&
	       (slice_take(text, " CPU:") || slice_take(text, " success=") ||
		slice_take(text, "<CANT FIND FIELD success>"));
}

/* Takes the shortest name that `after` can follow, and what follows it. */
static inline __attribute__((always_inline)) bool take_name(struct slice *text, struct slice *name,
							    char first, take_after_name *after,
							    struct perf_payload *payload)
{
	for (const char *at = text->start; at < text->end; at++) {
		struct slice rest = { at, text->end };
		if (*at == first && after(&rest, payload)) {
			*name = (struct slice){ text->start, at };
			*text = rest;
			return true;
		}
	}
	return false;
}

/*
 * In the plugin's form, what follows a name is short enough to fit inside one. So there the longest
 * possible name wins.
 */
static bool take_plugin_name(struct slice *text, struct slice *name, take_after_name *after,
			     struct perf_payload *payload)
{
	size_t size =
		slice_size(*text) < PERF_NAME_LIMIT + 1 ? slice_size(*text) : PERF_NAME_LIMIT + 1;
	while (size--) {
		struct slice rest = { text->start + size, text->end };
		if (*rest.start == ':' && after(&rest, payload)) {
			*name = (struct slice){ text->start, text->start + size };
			*text = rest;
			return true;
		}
	}
	return take_name(text, name, ':', after, payload);
}

static bool parse_kernel_form(enum perf_kind kind, struct slice text, struct perf_payload *payload)
{
	struct slice *name = &payload->task.name;
	slice_take(&text, "[FAILED TO PARSE] ");
	switch (kind) {
	case PERF_SWITCH:
		return slice_take(&text, "prev_comm=") &&
		       take_name(&text, name, ' ', after_prev, payload) &&
		       take_name(&text, &payload->next.name, ' ', after_next, payload);
	case PERF_STAT_SLEEP:
		return slice_take(&text, "comm=") &&
		       take_name(&text, name, ' ', after_slept, payload);
	case PERF_EXEC:
		return slice_take(&text, "filename=") &&
		       take_name(&text, &(struct slice){ 0 }, ' ', after_program, payload);
	default:
		return slice_take(&text, "comm=") &&
		       take_name(&text, name, ' ', after_woken, payload);
	}
}

static bool parse_plugin_form(enum perf_kind kind, struct slice text, struct perf_payload *payload)
{
	struct slice *name = &payload->task.name;
	if (kind == PERF_SWITCH)
		return take_plugin_name(&text, name, after_plugin_prev, payload) &&
		       take_plugin_name(&text, &payload->next.name, after_plugin_next, payload);
	return kind != PERF_STAT_SLEEP && kind != PERF_EXEC &&
	       take_plugin_name(&text, name, after_plugin_woken, payload);
}

bool payload_parse(enum perf_kind kind, struct slice text, struct perf_payload *payload)
{
	slice_take(&text, " ");
	payload->from_plugin = false;
	if (parse_kernel_form(kind, slice_trim_start(text), payload))
		return true;
	payload->from_plugin = true;
	return parse_plugin_form(kind, text, payload);
}
