#include "report/diff/changes.h"

#include <ctype.h>
#include <math.h>

#include "base/alloc.h"

const char *const scale_names[SCALE_COUNT] = { "none", "time", "total" };

enum scale scale_choose(const struct run *before, const struct run *after)
{
	if (!before->trace || !after->trace)
		return SCALE_TOTAL;
	return run_is_command(before) && run_is_command(after) ? SCALE_NONE : SCALE_TIME;
}

double scale_factor(enum scale scale, const struct run *before, const struct run *after,
		    double before_total, double after_total)
{
	if (scale == SCALE_TIME && run_length_ns(before) && run_length_ns(after))
		return (double)run_length_ns(after) / (double)run_length_ns(before);
	if (scale == SCALE_TOTAL && before_total > 0 && after_total > 0 &&
	    isnormal(after_total / before_total))
		return after_total / before_total;
	return 1;
}

/* "worker-1" of one run is "worker-#" of another that had two. */
static void add_without_numbers(struct buf *key, const char *text)
{
	for (bool in_number = false; *text; text++) {
		bool digit = isdigit((unsigned char)*text) || *text == '#';
		if (!digit || !in_number)
			buf_add_char(key, (char)(digit ? '#' : *text));
		in_number = digit;
	}
	buf_add_char(key, ';');
}

static struct change *change_of(struct changes *changes, struct interner *keys,
				const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf key = { 0 };
	buf_printf(&key, "%d;", cause->ending);
	add_without_numbers(&key, cause->subject);
	if (cause->subject == cause->thread)
		buf_add_string(&key, cause->doing);
	else /* it names a kernel thread */
		add_without_numbers(&key, cause->doing);
	return vec_slot(&changes->ranked, intern(keys, key.data, key.size) - 1);
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return COMPARE(fabs(b->after - b->before), fabs(a->after - a->before))
		       ?: COMPARE(b->after, a->after)
				  ?: strcmp(a->cause->subject, b->cause->subject)
					     ?: strcmp(a->cause->doing, b->cause->doing);
}

void changes_find(struct changes *changes)
{
	const struct run *before = changes->before, *after = changes->after;
	changes->factor =
		scale_factor(changes->scale, before, after, run_total(before), run_total(after));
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
}

void changes_deinit(struct changes *changes)
{
	vec_deinit(&changes->ranked);
}
