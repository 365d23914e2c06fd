#include "explain/diff/changes.h"

#include <ctype.h>
#include <math.h>

#include "base/alloc.h"
#include "base/buf.h"

/*
 * A change is noise up to this share of the larger total or of the recording, or of its own cause.
 */
#define NOISE_OF_WHOLE 0.02
#define NOISE_OF_CAUSE 0.1
#define ROUNDING_ERROR 1e-12

const char *const scale_names[SCALE_COUNT] = { "none", "time", "total" };

enum scale scale_choose(const struct diff_input *before, const struct diff_input *after)
{
	if (!before->loaded.trace || !after->loaded.trace)
		return SCALE_TOTAL;
	return diff_input_is_command(before) && diff_input_is_command(after) ? SCALE_NONE
									     : SCALE_TIME;
}

double scale_factor(enum scale scale, const struct diff_input *before,
		    const struct diff_input *after, double before_total, double after_total)
{
	if (scale == SCALE_TIME && diff_input_length_ns(before) && diff_input_length_ns(after))
		return (double)diff_input_length_ns(after) / (double)diff_input_length_ns(before);
	if (scale == SCALE_TOTAL && before_total > 0 && after_total > 0 &&
	    isnormal(after_total / before_total))
		return after_total / before_total;
	return 1;
}

/*
 * The "worker-1" of one run is "worker-#" in a run that had two workers, so numbers are left out.
 */
static void add_thread_name(struct buf *key, const char *text)
{
	for (bool in_number = false; *text; text++) {
		bool digit = isdigit((unsigned char)*text) || *text == '#';
		if (!digit || !in_number)
			buf_add_char(key, (char)(digit ? '#' : *text));
		in_number = digit;
	}
	buf_add_char(key, '\0');
}

static bool knows_programs(const struct diff_input *run)
{
	return run->loaded.trace && run->loaded.trace->processes.jobs.count > 1;
}

/*
 * Causes match if they have the same kind, reason, program and functions. Where programs are not
 * known, the names of threads stand in for them.
 */
static struct change *change_of(struct changes *changes, struct interner *keys,
				const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf key = { 0 };
	buf_add_char(&key, (char)cause->end);
	buf_add_char(&key, (char)cause->is_nap);
	buf_add_char(&key, (char)cause->reason);
	add_thread_name(&key, cause->client ? cause->thread : "");
	if (cause->program && knows_programs(changes->before) && knows_programs(changes->after))
		buf_add(&key, cause->program, strlen(cause->program) + 1);
	else
		add_thread_name(&key, cause_subject(cause));
	const char *functions[] = { cause->path.call, cause->path.callers[0],
				    cause->path.callers[1] };
	for (size_t i = 0; i < ARRAY_SIZE(functions) && functions[i]; i++)
		buf_add(&key, functions[i], strlen(functions[i]) + 1);
	return vec_slot(&changes->ranked, intern(keys, key.data, key.size) - 1);
}

/* Equal changes are put in an order that does not depend on the order of the inputs' lines. */
static int compare_causes(const struct cause *a, const struct cause *b)
{
	const char *pairs[][2] = {
		{ cause_subject(a), cause_subject(b) },
		{ chain_ends[a->end].state, chain_ends[b->end].state },
		{ a->path.call, b->path.call },
		{ a->path.callers[0], b->path.callers[0] },
		{ a->path.callers[1], b->path.callers[1] },
		{ a->thread, b->thread },
	};
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		int order = strcmp(pairs[i][0] ?: "", pairs[i][1] ?: "");
		if (order)
			return order;
	}
	return COMPARE(b->is_nap, a->is_nap) ?: COMPARE(a->reason, b->reason);
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
	return order ?: COMPARE(b->after, a->after) ?: compare_causes(a->cause, b->cause);
}

void changes_find(struct changes *changes)
{
	const struct diff_input *before = changes->before, *after = changes->after;
	changes->factor = scale_factor(changes->scale, before, after, diff_input_total(before),
				       diff_input_total(after));
	CLEANUP(interner_deinit) struct interner keys = { 0 };
	vec_foreach (cause, &before->causes->ranked) {
		struct change *change = change_of(changes, &keys, *cause);
		change->before += (double)(*cause)->ns * before->unit * changes->factor;
		if (!change->cause) {
			change->run = before;
			change->cause = *cause;
		}
	}
	vec_foreach (cause, &after->causes->ranked) {
		struct change *change = change_of(changes, &keys, *cause);
		change->after += (double)(*cause)->ns * after->unit;
		if (change->run != after && (!change->cause || change->after >= change->before)) {
			change->run = after;
			change->cause = *cause;
		}
	}
	vec_sort(&changes->ranked, largest_first);
	changes->services = latencies_compare(changes->before, changes->after);
}

bool changes_is_over_limit(const struct changes *changes, double growth)
{
	/* Scaling leaves equal totals a rounding error apart. */
	return changes->limit_percent >= 0 &&
	       growth > changes_before_total(changes) *
				(changes->limit_percent / 100 + ROUNDING_ERROR);
}

bool changes_fail(const struct changes *changes)
{
	vec_foreach (change, &changes->ranked)
		if (changes_is_over_limit(changes, change->after - change->before))
			return true;
	return changes_is_over_limit(changes, diff_input_total(changes->after) -
						      changes_before_total(changes));
}

bool changes_is_noise(const struct changes *changes, const struct change *change)
{
	double size = fabs(change->after - change->before);
	double whole = fmax(changes_before_total(changes), diff_input_total(changes->after));
	if (changes->before->loaded.trace && changes->after->loaded.trace)
		whole = fmax(whole, (double)diff_input_length_ns(changes->after));
	return !changes_is_over_limit(changes, change->after - change->before) &&
	       (size <= whole * NOISE_OF_WHOLE ||
		size <= fmax(change->before, change->after) * NOISE_OF_CAUSE);
}

void changes_deinit(struct changes *changes)
{
	vec_deinit(&changes->ranked);
	latencies_deinit(&changes->services);
}
