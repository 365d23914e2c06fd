/* How the causes of two runs differ. docs/explain.md describes the output. */
#pragma once

#include "report/diff/run.h"

/* How BEFORE is made comparable to AFTER. */
enum scale {
	SCALE_NONE,  /* as it is: each is one run of the same job */
	SCALE_TIME,  /* to the same length of recording */
	SCALE_TOTAL, /* to the same total, which compares shares */
	SCALE_COUNT,
};

extern const char *const scale_names[SCALE_COUNT];

/* What suits two explained runs. */
enum scale scale_choose(const struct run *before, const struct run *after);
/* What to multiply BEFORE's values by, given the totals of what is compared. */
double scale_factor(enum scale scale, const struct run *before, const struct run *after,
		    double before_total, double after_total);

struct change {
	double before, after; /* in AFTER's unit; `before` is scaled */
	/* The cause as the run in which it is larger has it. */
	const struct run *run;
	const struct cause *cause;
};

/* Set the first three; the rest starts as zeroes. */
struct changes {
	const struct run *before, *after;
	enum scale scale;
	double factor;
	VEC(struct change) ranked; /* the largest change first, whichever way */
};

void changes_find(struct changes *changes);
void changes_deinit(struct changes *changes);

void changes_add_text(struct buf *out, const struct changes *changes, bool colour);
void changes_add_json(struct buf *out, const struct changes *changes);
