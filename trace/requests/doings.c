#include "trace/requests/doings.h"

#include "base/alloc.h"

void doings_init(struct doings *doings, struct trace *trace)
{
	const struct sockets *sockets = &trace->sockets;
	*doings = (struct doings){
		.trace = trace,
		.sites.stacks = &trace->stacks,
		.by_thread = xcalloc(trace->threads.count, sizeof(struct thread_doings)),
		.next_actions = xcalloc(sockets->actions.count + 1, sizeof(uint32_t)),
		.last_sends = xcalloc(sockets->actions.count + 1, sizeof(uint32_t)),
		.first_actions = xcalloc(sockets->by_id.count + 1, sizeof(uint32_t)),
	};
	AUTO_FREE uint32_t *latest = xcalloc(sockets->by_id.count + 1, sizeof(*latest));
	AUTO_FREE bool *has_replied = xcalloc(trace->threads.count, sizeof(bool));
	for (uint32_t i = 0; i < sockets->actions.count; i++) {
		const struct socket_action *action = &sockets->actions.items[i];
		uint32_t before = latest[action->socket];
		*(before ? &doings->next_actions[before - 1]
			 : &doings->first_actions[action->socket]) = latest[action->socket] = i + 1;
		if (before)
			doings->last_sends[i] =
				doings_action(doings, before)->flags & ACTION_IS_SEND
					? before
					: doings->last_sends[before - 1];

		struct thread_doings *own = &doings->by_thread[action->thread];
		struct deed deed = own->deeds.count ? *vec_last(&own->deeds) : (struct deed){ 0 };
		deed.time_ns = action->time_ns;
		deed.action = i + 1;
		if (!doings_is_call(doings, action)) {
			deed.served++;
			deed.rounds +=
				has_replied[action->thread] && !(action->flags & ACTION_IS_SEND);
			has_replied[action->thread] = action->flags & ACTION_IS_SEND;
		}
		vec_push(&own->deeds, deed);
	}
}

void doings_deinit(struct doings *doings)
{
	for (size_t i = 0; i < doings->trace->threads.count; i++) {
		vec_deinit(&doings->by_thread[i].deeds);
		vec_deinit(&doings->by_thread[i].rests);
	}
	free(doings->by_thread);
	free(doings->next_actions);
	free(doings->last_sends);
	free(doings->first_actions);
	vec_deinit(&doings->classes);
	wait_sites_deinit(&doings->sites);
}

enum wait_class doings_class(struct doings *doings, const struct span *sleep)
{
	uint8_t *known = vec_slot(&doings->classes, sleep->kind);
	if (!*known)
		*known = 1 + sleep_class(doings->trace, &doings->sites, sleep);
	return *known - 1;
}

bool doings_is_rest(struct doings *doings, const struct span *span)
{
	const struct span_kind *kind = span_kind(doings->trace, span);
	if (!span_is_sleep(doings->trace, span))
		return kind->flags & SPAN_NOT_STARTED;
	enum wait_class class = doings_class(doings, span);
	if (class == WAIT_SOCKET_READ)
		return sleep_object(doings->trace, kind)->socket.side == SOCKET_ACCEPTED;
	return wait_class_is_handoff(class) || class == WAIT_POLL || class == WAIT_ACCEPT ||
	       class == WAIT_FOR_WORK || class == WAIT_COMPLETION;
}

size_t doings_count_before(const struct doings *doings, uint32_t thread, uint64_t time_ns)
{
	return vec_count_while(deed, &doings->by_thread[thread].deeds, deed->time_ns < time_ns);
}

struct deed doings_between(const struct doings *doings, uint32_t thread, struct interval time)
{
	const struct deed *deeds = doings->by_thread[thread].deeds.items;
	size_t from = doings_count_before(doings, thread, time.start_ns + 1);
	size_t to = doings_count_before(doings, thread, time.end_ns);
	if (to <= from)
		return (struct deed){ 0 };
	struct deed before = from ? deeds[from - 1] : (struct deed){ 0 };
	return (struct deed){ .served = deeds[to - 1].served - before.served,
			      .rounds = deeds[to - 1].rounds - before.rounds };
}

/* Returns the rest that is `back` before the first one that began at `time_ns` or later. */
static const struct span *find_rest(struct doings *doings, uint32_t id, uint64_t time_ns,
				    size_t back)
{
	const struct thread *thread = &doings->trace->threads.items[id];
	struct thread_doings *own = &doings->by_thread[id];
	for (uint32_t i = 0; !own->knows_rests && i < thread->spans.count; i++)
		if (doings_is_rest(doings, &thread->spans.items[i]))
			vec_push(&own->rests, i);
	own->knows_rests = true;
	size_t at =
		vec_count_while(rest, &own->rests, thread->spans.items[*rest].start_ns < time_ns) -
		back;
	return at < own->rests.count ? &thread->spans.items[own->rests.items[at]] : NULL;
}

const struct span *doings_rest_before(struct doings *doings, uint32_t thread, uint64_t time_ns)
{
	return find_rest(doings, thread, time_ns, 1);
}

const struct span *doings_rest_from(struct doings *doings, uint32_t thread, uint64_t time_ns)
{
	return find_rest(doings, thread, time_ns, 0);
}
