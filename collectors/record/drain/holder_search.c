#include "collectors/record/drain/holder_search.h"

#include <bpf/bpf.h>
#include <linux/futex.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collectors/record/drain/census.h"

#define LONG_SLEEP_NS (100 * NS_PER_MS)
#define LONG_SLEEP_AT_END_NS (20 * NS_PER_MS)

enum {
	REST_PER_WORK = 200,
	/* More processes than this can share a pipe or a lock. They are then not named. */
	MOST_HOLDERS = 8,
};

/* The processes that have one key. */
struct key_holders {
	uint32_t count; /* MOST_HOLDERS + 1 stands for any larger number */
	struct record_holder found[MOST_HOLDERS];
};

/* One search. */
struct round {
	struct holder_search *search;
	struct map holders;       /* by key */
	VEC(uint64_t) to_follow;  /* each is a record_follow_key() */
	VEC(uint64_t) now_wanted; /* the keys that are in BPF's table */
};

void holder_search_init(struct holder_search *search, const struct probes *probes,
			struct drain *drain, uint64_t start_ns)
{
	*search = (struct holder_search){ probes, drain, start_ns + LONG_SLEEP_NS, 0 };
}

static void want(struct round *round, uint64_t key)
{
	if (key && !bpf_map_update_elem(round->search->probes->wanted_fd, &key, &(uint8_t){ 1 },
					BPF_NOEXIST))
		vec_push(&round->now_wanted, key);
}

static void want_nothing(struct round *round)
{
	vec_foreach (key, &round->now_wanted)
		bpf_map_delete_elem(round->search->probes->wanted_fd, key);
	round->now_wanted.count = 0;
}

static void send_holder(struct round *round, struct capture_holder holder)
{
	channel_send(round->search->drain->channel, MESSAGE_HOLDER, 0, &holder, sizeof(holder));
	vec_push(&round->to_follow, record_follow_key(holder.tid ?: holder.pid, !holder.tid));
}

/* The owner of a private mutex is a thread of the same process, which its sleep has told of. */
static uint32_t hold_of_shared_mutex(struct round *round, const struct record_census *census)
{
	if (census->futex_operation & FUTEX_PRIVATE_FLAG ||
	    census->thread.inner_tid != census->thread.identity.tid)
		return 0;
	uint32_t owner = census_read_mutex_owner(census);
	if (!owner)
		return 0;
	uint32_t number = ++round->search->drain->holds.last_number;
	send_holder(round, (struct capture_holder){ .hold = number, .tid = owner });
	return number;
}

static void on_long_sleep(void *context, const void *item)
{
	struct round *round = context;
	struct drain *drain = round->search->drain;
	const struct record_census *census = item;
	/*
	 * The thread may have woken since, but it did sleep at the time that made the sleep long.
	 */
	struct held_wait_message wait = { census->thread.identity.key,
					  round->search->probes->control->long_before_ns,
					  census->hold.key
						  ? holds_number(&drain->holds, census->hold)
						  : hold_of_shared_mutex(round, census) };
	if (wait.hold)
		channel_send(drain->channel, MESSAGE_HELD_WAIT, 0, &wait, sizeof(wait));
}

static void on_holder(void *context, const void *item)
{
	struct round *round = context;
	const struct record_holder *holder = item;
	struct map_entry *entry = map_slot(&round->holders, holder->key);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct key_holders));
	struct key_holders *holders = entry->pointer;
	for (uint32_t i = 0; i < holders->count && i < MOST_HOLDERS; i++)
		if (holders->found[i].pid == holder->pid)
			return;
	if (holders->count < MOST_HOLDERS)
		holders->found[holders->count] = *holder;
	holders->count += holders->count <= MOST_HOLDERS;
}

/* A parent often keeps a descriptor that it has passed on, and it is the child that uses it. */
static bool has_child_among(const struct key_holders *holders, uint32_t pid)
{
	for (uint32_t i = 0; i < holders->count; i++)
		if (holders->found[i].parent_pid == pid)
			return true;
	return false;
}

static void send_holders(struct round *round, const struct record_hold *hold)
{
	const struct key_holders *holders =
		map_get_pointer(&round->holders, hold->key)
			?: map_get_pointer(&round->holders, hold->fallback_key);
	if (!holders && hold->fallback_pid)
		send_holder(round, (struct capture_holder){ hold->number, hold->fallback_pid, 0 });
	if (!holders || holders->count > MOST_HOLDERS)
		return;
	for (uint32_t i = 0; i < holders->count; i++)
		if (!has_child_among(holders, holders->found[i].pid))
			send_holder(round, (struct capture_holder){ hold->number,
								    holders->found[i].pid, 0 });
}

static void find_holders(struct round *round)
{
	struct holds *holds = &round->search->drain->holds;
	vec_foreach (hold, &holds->unsearched) {
		want(round, hold->key);
		want(round, hold->fallback_key);
	}
	struct error ignored;
	census_iterate(round->search->probes->find_holders_fd, sizeof(struct record_holder),
		       on_holder, round, &ignored);
	want_nothing(round);
	vec_foreach (hold, &holds->unsearched)
		send_holders(round, hold);
	holds->unsearched.count = 0;
}

/*
 * Sends what a newly followed thread did before: its history, and then the stack that it sleeps in.
 */
static void on_followed(void *context, const void *item)
{
	struct drain *drain = ((struct round *)context)->search->drain;
	const struct record_census *census = item;
	drain_thread(drain, &census->thread);
	if (census->thread.head.number == RECORD_OUTSIDER)
		return;
	const struct record_cycle *newest = &census->history[RECORD_HISTORY - 1];
	bool sleeps =
		census->thread.head.state && newest->out_ns && !newest->wake_ns && !newest->in_ns;
	for (const struct record_cycle *cycle = census->history; cycle + sleeps <= newest;
	     cycle++) {
		struct record_earlier_cycle earlier = { .head.kind = RECORD_CYCLE,
							.key = census->thread.identity.key,
							.cycle = *cycle };
		channel_send(drain->channel, RECORD_CYCLE, 0, &earlier, sizeof(earlier));
	}
	if (sleeps) {
		vec_push(&drain->sleepers, census_read_sleeper(census, drain->interpreters));
		(*vec_last(&drain->sleepers))->since_ns = newest->out_ns;
	}
}

static void follow_holders(struct round *round)
{
	vec_foreach (key, &round->to_follow)
		want(round, *key);
	struct error ignored;
	census_take(round->search->probes, RECORD_PASS_FOLLOW, on_followed, round, &ignored);
	want_nothing(round);
}

/* With a `long_before_ns` of 0, it only searches for the holds of failed lock calls. */
static void run(struct holder_search *search, uint64_t long_before_ns)
{
	struct round round = { .search = search };
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct error ignored;
	if (long_before_ns) {
		map_clear(&search->drain->holds.numbers);
		search->probes->control->long_before_ns = long_before_ns;
		census_take(search->probes, RECORD_PASS_HOLDS, on_long_sleep, &round, &ignored);
	}
	if (search->drain->holds.unsearched.count)
		find_holders(&round);
	if (round.to_follow.count)
		follow_holders(&round);
	search->rested_ns =
		monotonic_ns() + REST_PER_WORK * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);

	map_foreach (entry, &round.holders)
		free(entry->pointer);
	map_deinit(&round.holders);
	vec_deinit(&round.to_follow);
	vec_deinit(&round.now_wanted);
}

void holder_search_run_if_due(struct holder_search *search, uint64_t now_ns)
{
	if (now_ns < search->rested_ns)
		return;
	if (now_ns >= search->next_census_ns) {
		search->next_census_ns = now_ns + LONG_SLEEP_NS;
		run(search, now_ns - LONG_SLEEP_NS);
	} else if (search->drain->holds.unsearched.count) {
		run(search, 0);
	}
}

void holder_search_run_last(struct holder_search *search)
{
	run(search, monotonic_ns() - LONG_SLEEP_AT_END_NS);
}
