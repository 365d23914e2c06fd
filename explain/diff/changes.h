/* Matches the causes of two runs, and ranks them by how much they changed. */
#pragma once

#include "explain/diff/diff_input.h"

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

/* Set the first three members; the rest starts as zeroes. */
struct changes {
	const struct diff_input *before, *after;
	enum scale scale;
	double factor;
	VEC(struct change) ranked; /* the largest change first, whichever way */
};

void changes_find(struct changes *changes);
void changes_deinit(struct changes *changes);
