#include "explain/analysis/causes.h"

#include "base/alloc.h"

static const struct {
	const char *kind, *label;
	const char *state; /* follows "THREAD was" */
} endings[ENDING_COUNT] = {
	[ENDING_RUNNING] = { "cpu", "[running]", "running on a CPU" },
	[ENDING_RUNNABLE] = { "runqueue", "[runnable]", "ready to run but waiting for a CPU" },
	[ENDING_TIMER] = { "timer", "[irq:timer]", "waiting for a timeout" },
	[ENDING_DISK] = { "disk", "[irq:block]", "waiting for the disk" },
	[ENDING_NETWORK] = { "network", "[irq:net]", "waiting for the network" },
	[ENDING_INTERRUPT] = { "interrupt", "[irq]", "waiting for an interrupt" },
	[ENDING_NEVER_WOKEN] = { "unknown", "[never woken]",
				 "still waiting at the end of the trace" },
	[ENDING_WAKER_UNKNOWN] = { "unknown", "[waker unknown]", "waiting for an unknown waker" },
	[ENDING_UNTRACED] = { "unknown", "[untraced]", "at something that was not traced" },
	[ENDING_DEADLOCK] = { "unknown", NULL, "deadlocked" },
	[ENDING_UNTOLD] = { "unknown", NULL, "" },
};

const char *ending_kind(enum ending ending)
{
	return endings[ending].kind;
}

enum ending ending_of_label(const char *label)
{
	for (enum ending ending = 0; label && ending < ENDING_COUNT; ending++)
		if (endings[ending].label && strcmp(label, endings[ending].label) == 0)
			return ending;
	return ENDING_UNTOLD;
}

static bool has_place(const struct activity *activity)
{
	return activity->place.call && activity->ending != ENDING_RUNNING &&
	       activity->ending != ENDING_RUNNABLE;
}

static void add_own_doing(struct buf *out, const struct activity *activity)
{
	const char *state = endings[activity->ending].state;
	if (!has_place(activity)) {
		buf_add_string(out, *state ? state : "in no known function");
		return;
	}
	if (activity->ending == ENDING_TIMER && activity->place.class == WAIT_NAP)
		state = "sleeping";
	buf_printf(out, "%s%sin ", state, *state ? " " : "");
	place_add_text(out, &activity->place);
}

static void add_doing(struct buf *out, const struct activity *activity)
{
	if (!activity->client) {
		add_own_doing(out, activity);
		return;
	}
	if (activity->ending == ENDING_DISK)
		buf_printf(out, "%s ", endings[ENDING_DISK].state);
	buf_add_string(out, activity->client_place.call ? "in " : "in the kernel");
	place_add_text(out, &activity->client_place);
	if (activity->ending == ENDING_DISK)
		buf_printf(out, ", through %s", activity->thread);
	else
		buf_printf(out, ", while the kernel's %s was %s", activity->thread,
			   activity->ending == ENDING_UNTOLD ? "its waker"
							     : endings[activity->ending].state);
}

/* An interrupt that no frame names, and that ends a wait for the disk, is the disk's. */
static struct activity settled(const struct activity *activity)
{
	struct activity result = *activity;
	if (result.ending == ENDING_INTERRUPT && result.place.class == WAIT_DISK)
		result.ending = ENDING_DISK;
	return result;
}

static uint32_t key_of(struct causes *causes, const struct activity *activity, uint32_t *doing)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	add_doing(&text, activity);
	*doing = intern(&causes->texts, text.data, text.size);
	uint32_t key[] = { activity->ending, intern_string(&causes->texts, activity->thread),
			   intern_string(&causes->texts, activity->client ?: ""), *doing };
	return intern(&causes->keys, key, sizeof(key));
}

uint32_t causes_activity(struct causes *causes, const struct activity *activity)
{
	struct activity own = settled(activity);
	own.client = NULL;
	if (own.place.in_kernel_thread)
		own.place = (struct place){ 0 };
	uint32_t doing;
	return key_of(causes, &own, &doing);
}

struct cause *causes_find(struct causes *causes, const struct activity *activity)
{
	struct activity told = settled(activity);
	uint32_t doing, id = key_of(causes, &told, &doing);
	if (*vec_slot(&causes->by_id, id))
		return causes->by_id.items[id];

	struct cause cause = { .id = id,
			       .ending = told.ending,
			       .thread = causes_keep(causes, told.thread),
			       .subject = causes_keep(causes, told.client ?: told.thread),
			       .doing = causes_text(causes, doing),
			       .activity = causes_activity(causes, &told) };
	CLEANUP(buf_deinit) struct buf gist = { 0 };
	told.place.callers[1] = told.client_place.callers[1] = NULL;
	add_doing(&gist, &told);
	cause.gist = causes_keep(causes, buf_string(&gist));
	return causes->by_id.items[id] = xmemdup(&cause, sizeof(cause));
}

void causes_add(struct causes *causes, struct cause *cause, uint32_t stack, uint64_t ns)
{
	shares_add(&cause->stacks, stack, ns);
	cause->ns += ns;
	causes->total_ns += ns;
}

static int largest_first(const void *left, const void *right)
{
	const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->id, b->id);
}

void causes_rank(struct causes *causes)
{
	vec_foreach (slot, &causes->by_id) {
		struct cause *cause = *slot;
		if (!cause || !cause->ns)
			continue;
		shares_rank(&cause->stacks);
		shares_rank(&cause->objects);
		shares_rank(&cause->holders);
		shares_rank(&cause->routes);
		vec_push(&causes->ranked, cause);
	}
	vec_sort(&causes->ranked, largest_first);
}

void causes_deinit(struct causes *causes)
{
	vec_foreach (slot, &causes->by_id) {
		struct cause *cause = *slot;
		if (!cause)
			continue;
		shares_deinit(&cause->stacks);
		shares_deinit(&cause->objects);
		shares_deinit(&cause->holders);
		shares_deinit(&cause->routes);
		free(cause);
	}
	vec_deinit(&causes->by_id);
	vec_deinit(&causes->ranked);
	interner_deinit(&causes->texts);
	interner_deinit(&causes->keys);
}
