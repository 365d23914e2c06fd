#include "trace/cpu_turns.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
	TURNS = 64
};

struct turn {
	uint64_t end_ns;
	uint32_t thread;
};

/* A ring, in time order. */
struct recent_turns {
	uint64_t count;
	struct turn turns[TURNS];
};

void cpu_turns_deinit(struct cpu_turns *turns)
{
	vec_foreach (recent, &turns->by_cpu)
		free(*recent);
	vec_deinit(&turns->by_cpu);
}

/* The latest turn has the age 0. */
static struct turn *turn_at(struct recent_turns *recent, size_t age)
{
	return &recent->turns[(recent->count - 1 - age) % TURNS];
}

void cpu_turns_add(struct cpu_turns *turns, uint32_t cpu, uint32_t thread, uint64_t end_ns)
{
	struct recent_turns **recent = vec_slot(&turns->by_cpu, cpu);
	if (!*recent)
		*recent = xcalloc(1, sizeof(**recent));
	size_t age = 0, known = MIN((*recent)->count + 1, TURNS);
	for ((*recent)->count++; age + 1 < known && turn_at(*recent, age + 1)->end_ns > end_ns;
	     age++)
		*turn_at(*recent, age) = *turn_at(*recent, age + 1);
	*turn_at(*recent, age) = (struct turn){ end_ns, thread };
}

struct division {
	struct cpu_share *shares;
	size_t count;
	uint32_t names[CPU_TURNS_MAX_SHARES];
	uint64_t longest_ns[CPU_TURNS_MAX_SHARES];
};

static void add_turn(struct division *division, const struct trace *trace, uint32_t thread,
		     uint64_t ns)
{
	uint32_t name = thread == THREAD_UNKNOWN ? thread : trace->threads.items[thread].name;
	size_t i = 0;
	while (i < division->count && division->names[i] != name)
		i++;
	if (i >= CPU_TURNS_MAX_SHARES - 1) {
		i = CPU_TURNS_MAX_SHARES - 1;
		thread = name = THREAD_UNKNOWN;
	}
	if (i == division->count) {
		division->shares[division->count++] = (struct cpu_share){ thread, 0 };
		division->names[i] = name;
	}
	division->shares[i].ns += ns;
	if (ns > division->longest_ns[i]) {
		division->longest_ns[i] = ns;
		division->shares[i].thread = thread;
	}
}

size_t cpu_turns_divide(const struct cpu_turns *turns, const struct trace *trace, uint32_t cpu,
			struct interval wait, struct cpu_share *shares)
{
	struct recent_turns *recent = cpu < turns->by_cpu.count ? turns->by_cpu.items[cpu] : NULL;
	if (!recent)
		return 0;
	struct division division = { .shares = shares };
	uint64_t known_ns = 0;
	/* The oldest turn of a full ring has no known start. */
	for (size_t age = 0; age < MIN(recent->count, TURNS - 1); age++) {
		uint64_t start_ns = age + 1 < recent->count ? turn_at(recent, age + 1)->end_ns : 0;
		uint64_t from_ns = MAX(start_ns, wait.start_ns),
			 to_ns = MIN(turn_at(recent, age)->end_ns, wait.end_ns);
		if (from_ns < to_ns) {
			add_turn(&division, trace, turn_at(recent, age)->thread, to_ns - from_ns);
			known_ns += to_ns - from_ns;
		}
		if (start_ns <= wait.start_ns)
			break;
	}
	uint64_t whole_ns = wait.end_ns - wait.start_ns, left_ns = whole_ns;
	for (size_t i = division.count; known_ns && known_ns < whole_ns && i--;
	     left_ns -= shares[i].ns)
		shares[i].ns = i ? (uint64_t)((unsigned __int128)shares[i].ns * whole_ns / known_ns)
				 : left_ns;
	return division.count;
}
