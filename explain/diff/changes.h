/* Matches the causes of two runs, and ranks them by how much they changed. */
#pragma once

#include "explain/diff/latencies.h"

/* How BEFORE is made comparable to AFTER. */
enum scale {
	SCALE_NONE,  /* it is not scaled, because each input is one run of the same job */
	SCALE_TIME,  /* it is scaled to the same length of recording */
	SCALE_TOTAL, /* it is scaled to the same total, so that shares are compared */
	SCALE_COUNT,
};

extern const char *const scale_names[SCALE_COUNT];

/* Returns the scale that suits two runs, once they are explained. */
enum scale scale_choose(const struct diff_input *before, const struct diff_input *after);
/* Returns what to multiply BEFORE's values by, given the totals of what is compared. */
double scale_factor(enum scale scale, const struct diff_input *before,
		    const struct diff_input *after, double before_total, double after_total);

struct change {
	double before, after; /* in AFTER's unit; `before` is scaled */
	/* Both runs may have the cause. These are from the one in which it is larger. */
	const struct diff_input *run;
	const struct cause *cause;
};

/* Set the first four members; the rest starts as zeroes. */
struct changes {
	const struct diff_input *before, *after;
	enum scale scale;
	double limit_percent; /* of --fail-above, or negative */
	double factor;
	VEC(struct change) ranked; /* the largest change first, whichever way */
	service_change_vec services;
};

void changes_find(struct changes *changes);
/* Whether growth by this much, in AFTER's unit, is more than the limit allows. */
bool changes_is_over_limit(const struct changes *changes, double growth);
/* Whether the total or any cause grew by more than that. */
bool changes_fail(const struct changes *changes);
/* Whether two runs of the same thing could differ by as much. */
bool changes_is_noise(const struct changes *changes, const struct change *change);

static inline double changes_before_total(const struct changes *changes)
{
	return diff_input_total(changes->before) * changes->factor;
}

void changes_deinit(struct changes *changes);
