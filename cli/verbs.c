#include "cli/verbs.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static const struct verb verbs[] = {
	{ "run", "record, explain and draw, in one step", "Record" },
	{ "record", "write switches, wakeups and stacks to a capture", NULL },
	{ "watch", "keep the last seconds in memory, and save them when something stalls", NULL },
	{ "doctor", "show what works on this machine, and how to fix the rest", NULL },

	{ "explain", "say where the time went and where the chains end",
	  "Read a capture, or what perf, ftrace, bpftrace or bcc wrote" },
	{ "report", "draw an HTML page or an SVG flame graph", NULL },
	{ "collapse", "print wake chains as folded lines", NULL },
	{ "export", "convert to pprof, Perfetto or CSV", NULL },
	{ "diff", "rank the causes that grew and shrank", NULL },
	{ "symbolize", "put function names into a capture", NULL },
	{ "dump", "print a capture as text", NULL },

	{ "offcputime", "sum off-CPU time by stack", "In place of bcc's tools" },
	{ "offwaketime", "sum off-CPU time by stack and waker", NULL },
	{ "wakeuptime", "sum sleep time by the waker's stack", NULL },
	{ "runqslower", "list long waits for a CPU", NULL },
	{ "funclatency", "time functions, as a histogram", NULL },
	{ "criticalstat", "list long spans with interrupts or preemption off", NULL },

	{ "stackcollapse-perf", "fold perf's samples", "In place of FlameGraph's scripts" },
	{ "stackcollapse-perf-sched", "fold perf's scheduler events", NULL },
};

enum {
	LONGEST_NAME = 31
};

const struct verb *verb_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(verbs[i].name, name))
			return &verbs[i];
	return NULL;
}

const struct verb *verb_replacing(const char *path)
{
	static const char *const endings[] = { "", "-bpfcc", ".py", ".lua", ".pl", ".awk" };
	const char *name = basename(path);
	for (const struct verb *verb = verb_find("offcputime"); verb < verbs + ARRAY_SIZE(verbs);
	     verb++)
		for (size_t i = 0; i < ARRAY_SIZE(endings) && text_starts_with(name, verb->name);
		     i++)
			if (!strcmp(name + strlen(verb->name), endings[i]))
				return verb;
	return NULL;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* How many letters must be added, dropped, changed or swapped to make `typed` into `name`. */
static size_t edit_distance(const char *typed, const char *name)
{
	size_t rows = strlen(typed), columns = strlen(name);
	size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			bool differ = tolower((unsigned char)typed[i - 1]) != name[j - 1];
			cost[i][j] = smaller(cost[i - 1][j - 1] + differ,
					     smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] &&
			    typed[i - 2] == name[j - 1])
				cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

const struct verb *verb_nearest(const char *name)
{
	size_t length = strlen(name), least = length < 5 ? 2 : 3;
	const struct verb *nearest = verb_replacing(name);
	if (nearest || length > LONGEST_NAME)
		return nearest;
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++) {
		bool shortened = length >= 3 && text_starts_with(verb->name, name);
		size_t distance = shortened ? 1 : edit_distance(name, verb->name);
		if (distance < least) {
			least = distance;
			nearest = verb;
		}
	}
	return nearest;
}

void verbs_print(FILE *out)
{
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++) {
		if (verb->heading)
			fprintf(out, "\n%s:\n", verb->heading);
		fprintf(out, "  %-12s  %s\n", verb->name, verb->summary);
	}
}
