#include "collapse/stackcollapse/sleeps.h"

#include "base/alloc.h"
#include "base/names.h"
#include "sources/perf/diagnosis.h"
#include "sources/perf/reader.h"
#include "trace/sleep_rules.h"

/*
 * Sleeps are timed by the stat events if the input has any, and otherwise by their wakes. Which it
 * will be is known only at the end, so both sets of sums are kept.
 */
enum timing {
	BY_STATS,
	BY_WAKES,
	TIMINGS,
};

/*
 * One sleep and the wake that ended it. The stacks are ids in `stacks`, and the waker is a label.
 */
struct hop {
	uint32_t stack, wake_stack, waker;
};

/* A line: the thread's label, then its sleep, its waker's last sleep, and so on. */
struct chain {
	uint32_t thread;
	struct hop hops[SLEEP_CHAIN_LIMIT];
};

struct sleeper {
	uint64_t switched_ns; /* the time and the stack of its last switch-out */
	uint32_t stack;
	bool awaits_stat;         /* BY_STATS: no stat event has come since that switch-out */
	struct sleep_state sleep; /* BY_WAKES */
	struct {
		uint32_t last_chain; /* the line of its last sleep, or 0 once the next has begun */
		uint64_t woken_ns;
	} by[TIMINGS];
};

struct sleeps {
	struct sleep_options options;
	unsigned threads;
	struct diagnosis diagnosis;
	struct buf input_names, text;
	VEC(char *) notes;

	struct map sleeper_indexes;
	VEC(struct sleeper) sleepers;
	struct interner labels;
	struct interner stacks; /* of labels, leaf first */
	struct interner chains[TIMINGS];
	VEC(uint64_t) chain_ns[TIMINGS];

	struct perf_reader *reader;
	VEC(uint32_t) frame_labels; /* by the reader's id */
	VEC(uint32_t) scratch;
};

struct sleeps *sleeps_create(struct sleep_options options, unsigned threads)
{
	struct sleeps *sleeps = xmalloc(sizeof(*sleeps));
	options.record_wake_stack |= options.recurse;
	*sleeps = (struct sleeps){ .options = options, .threads = threads };
	return sleeps;
}

void sleeps_destroy(struct sleeps *sleeps)
{
	diagnosis_deinit(&sleeps->diagnosis);
	buf_deinit(&sleeps->input_names);
	buf_deinit(&sleeps->text);
	vec_foreach (note, &sleeps->notes)
		free(*note);
	vec_deinit(&sleeps->notes);
	map_deinit(&sleeps->sleeper_indexes);
	vec_deinit(&sleeps->sleepers);
	interner_deinit(&sleeps->labels);
	interner_deinit(&sleeps->stacks);
	for (int timing = 0; timing < TIMINGS; timing++) {
		interner_deinit(&sleeps->chains[timing]);
		vec_deinit(&sleeps->chain_ns[timing]);
	}
	vec_deinit(&sleeps->frame_labels);
	vec_deinit(&sleeps->scratch);
	free(sleeps);
}

const char *sleeps_note(const struct sleeps *sleeps, size_t index)
{
	return index < sleeps->notes.count ? sleeps->notes.items[index] : NULL;
}

static struct sleeper *find_sleeper(struct sleeps *sleeps, int32_t tid)
{
	uint64_t index = tid > 0 ? map_get(&sleeps->sleeper_indexes, tid) : 0;
	return index ? &sleeps->sleepers.items[index - 1] : NULL;
}

static uint32_t frame_label(struct sleeps *sleeps, uint32_t id)
{
	struct slice symbol = perf_reader_frame(sleeps->reader, id).symbol;
	if (slice_empty(symbol))
		symbol = slice_of("[unknown]");
	sleeps->text.size = 0;
	name_add_text(&sleeps->text, symbol.start, slice_size(symbol));
	return intern(&sleeps->labels, sleeps->text.data, sleeps->text.size);
}

static uint32_t stack_of(struct sleeps *sleeps, const struct perf_record *record)
{
	size_t count = record->has_stack ? record->frame_count : 0;
	vec_reserve(&sleeps->scratch, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *label = vec_slot(&sleeps->frame_labels, record->frames[i]);
		if (!*label)
			*label = frame_label(sleeps, record->frames[i]);
		sleeps->scratch.items[i] = *label;
	}
	return intern(&sleeps->stacks, sleeps->scratch.items, count * sizeof(uint32_t));
}

/* With record_tid, the ids follow as perf printed them. */
static uint32_t thread_label(struct sleeps *sleeps, struct slice name, int32_t pid, int32_t tid)
{
	struct buf *text = &sleeps->text;
	text->size = 0;
	name_add_thread(text, name.start, slice_size(name));
	int32_t ids[] = { pid, tid };
	char separator = '-';
	for (size_t i = 0; sleeps->options.record_tid && i < ARRAY_SIZE(ids); i++) {
		if (ids[i] == PERF_NO_ID)
			continue;
		buf_add_char(text, separator);
		if (ids[i] < 0)
			buf_add_char(text, '-');
		buf_add_decimal(text, abs(ids[i]));
		separator = '/';
	}
	return intern(&sleeps->labels, text->data, text->size);
}

static void add_switch(struct sleeps *sleeps, const struct perf_record *record)
{
	const struct perf_payload *payload = &record->payload;
	struct sleeper *next = find_sleeper(sleeps, payload->next.tid);
	if (next)
		sleep_switch_in(&next->sleep);
	if (!payload->task.tid)
		return;
	struct sleeper *prev = find_sleeper(sleeps, payload->task.tid);
	if (!prev) {
		vec_push(&sleeps->sleepers, (struct sleeper){ 0 });
		map_insert(&sleeps->sleeper_indexes, payload->task.tid)->value =
			sleeps->sleepers.count;
		prev = vec_last(&sleeps->sleepers);
	}
	prev->switched_ns = record->time_ns;
	prev->stack = stack_of(sleeps, record);
	prev->awaits_stat = true;
	sleep_switch_out(&prev->sleep, record->time_ns, payload->state);
	if (payload->state != 'R')
		prev->by[BY_STATS].last_chain = prev->by[BY_WAKES].last_chain = 0;
}

static size_t hop_count(const struct interner *chains, uint32_t chain)
{
	return chain ? interned_size(chains, chain) / sizeof(struct hop) : 0;
}

/* Adds the line of the sleep that `record` ends. */
static void end_sleep(struct sleeps *sleeps, struct sleeper *sleeper,
		      const struct perf_record *record, enum timing timing)
{
	struct perf_task woken = record->payload.task;
	struct chain chain;
	chain.thread = thread_label(sleeps, woken.name, PERF_NO_ID, woken.tid);
	chain.hops[0] = (struct hop){ .stack = sleeper->stack };
	if (sleeps->options.record_wake_stack) {
		chain.hops[0].wake_stack = stack_of(sleeps, record);
		chain.hops[0].waker = thread_label(sleeps, record->comm, record->pid, record->tid);
	}

	struct interner *chains = &sleeps->chains[timing];
	bool follows = sleeps->options.recurse && !sleeps->diagnosis.foreign_ids;
	struct sleeper *waker = follows ? find_sleeper(sleeps, record->tid) : NULL;
	size_t more = 0;
	if (waker && waker->by[timing].woken_ns > sleeper->switched_ns) {
		uint32_t last = waker->by[timing].last_chain;
		more = hop_count(chains, last);
		more -= more == SLEEP_CHAIN_LIMIT;
		memcpy(chain.hops + 1, (const uint32_t *)interned_data(chains, last) + 1,
		       more * sizeof(struct hop));
	}
	uint32_t id =
		intern(chains, &chain, sizeof(chain.thread) + (1 + more) * sizeof(struct hop));
	sleeper->by[timing].last_chain = id;
	sleeper->by[timing].woken_ns = record->time_ns;

	uint64_t *sum = vec_slot(&sleeps->chain_ns[timing], id);
	if (timing == BY_STATS)
		*sum += record->payload.delay_ns;
	else if (record->time_ns > sleeper->switched_ns)
		*sum += record->time_ns - sleeper->switched_ns;
}

static void add_stat(struct sleeps *sleeps, const struct perf_record *record)
{
	struct sleeper *sleeper = find_sleeper(sleeps, record->payload.task.tid);
	if (sleeper && sleeper->awaits_stat) {
		sleeper->awaits_stat = false;
		end_sleep(sleeps, sleeper, record, BY_STATS);
	}
}

/* Any event shows that its own thread is running, and a wake may end the sleep of another. */
static void add_other(struct sleeps *sleeps, const struct perf_record *record)
{
	struct sleeper *own =
		sleeps->diagnosis.foreign_ids ? NULL : find_sleeper(sleeps, record->tid);
	if (own)
		sleep_seen_running(&own->sleep);
	if (record->kind != PERF_WAKING && record->kind != PERF_WAKEUP)
		return;
	struct sleeper *woken = find_sleeper(sleeps, record->payload.task.tid);
	if (woken && sleep_wake(&woken->sleep, record->time_ns, woken == own) == WAKE_ENDS_SLEEP)
		end_sleep(sleeps, woken, record, BY_WAKES);
}

static void add_record(struct sleeps *sleeps, const struct perf_record *record)
{
	if (perf_is_switch_record(record->kind) || !diagnosis_add(&sleeps->diagnosis, record))
		return;
	if (record->kind == PERF_SWITCH)
		add_switch(sleeps, record);
	else if (record->kind == PERF_STAT_SLEEP)
		add_stat(sleeps, record);
	else if (!sleeps->diagnosis.usable[PERF_STAT_SLEEP])
		add_other(sleeps, record);
}

static void add_note(struct sleeps *sleeps, char *note)
{
	if (note)
		vec_push(&sleeps->notes, note);
}

int sleeps_read(struct sleeps *sleeps, struct input *input, struct error *err)
{
	buf_printf(&sleeps->input_names, "%s%s", sleeps->input_names.size ? " with " : "",
		   input_name(input));
	sleeps->frame_labels.count = 0;
	sleeps->reader = perf_reader_open(
		input, &(struct perf_reader_options){ .threads = sleeps->threads }, err);
	if (!sleeps->reader)
		return -1;
	const struct perf_record *records;
	ssize_t count;
	while ((count = perf_reader_next(sleeps->reader, &records, err)) > 0)
		for (ssize_t i = 0; i < count; i++)
			add_record(sleeps, &records[i]);
	add_note(sleeps, perf_reader_unread_note(sleeps->reader));
	perf_reader_close(sleeps->reader);
	return (int)count;
}

static void spell_stack(struct sleeps *sleeps, uint32_t stack, bool root_first)
{
	const uint32_t *labels = interned_data(&sleeps->stacks, stack);
	size_t count = interned_size(&sleeps->stacks, stack) / sizeof(*labels);
	for (size_t i = 0; i < count; i++)
		vec_push(&sleeps->scratch, labels[root_first ? count - 1 - i : i]);
}

static void spell_chain(struct sleeps *sleeps, const struct interner *chains, uint32_t id)
{
	struct chain chain;
	memcpy(&chain, interned_data(chains, id), interned_size(chains, id));
	sleeps->scratch.count = 0;
	vec_push(&sleeps->scratch, chain.thread);
	for (size_t i = 0; i < hop_count(chains, id); i++) {
		if (i)
			vec_push(&sleeps->scratch, intern_string(&sleeps->labels, "-"));
		spell_stack(sleeps, chain.hops[i].stack, true);
		spell_stack(sleeps, chain.hops[i].wake_stack, false);
		if (chain.hops[i].waker)
			vec_push(&sleeps->scratch, chain.hops[i].waker);
	}
}

int sleeps_finish(struct sleeps *sleeps, struct totals *totals, struct error *err)
{
	const char *name = buf_string(&sleeps->input_names);
	if (diagnosis_check(&sleeps->diagnosis, name, err))
		return -1;
	add_note(sleeps,
		 diagnosis_advice(&sleeps->diagnosis, name, sleeps->options.record_wake_stack));

	*totals = (struct totals){ 0 };
	enum timing timing = sleeps->diagnosis.usable[PERF_STAT_SLEEP] ? BY_STATS : BY_WAKES;
	for (uint32_t id = 1; id < sleeps->chain_ns[timing].count; id++) {
		spell_chain(sleeps, &sleeps->chains[timing], id);
		totals_add(totals, sleeps->scratch.items, sleeps->scratch.count,
			   sleeps->chain_ns[timing].items[id]);
	}
	totals->labels = sleeps->labels;
	sleeps->labels = (struct interner){ 0 };
	return 0;
}
