#include "trace/requests/path.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
	MOST_STEPS = 32, /* of one walk; what is left then goes to the thread that it has reached */
	MOST_SKIPPED = 256, /* deeds, between an answer and the reply */
	JUST_BEFORE_ONE_IN =
		10, /* the last part of a sleep, in which news must have come to have ended it */
	/*
	 * A loop that has served this many others in each half of a request's time has put it
	 * aside.
	 */
	OVERTAKING_ROUNDS = 10,
};

/* The walk has explained all that follows `at`. */
struct walk {
	struct path_finder *finder;
	struct doings *doings;
	struct trace *trace;
	uint64_t start_ns;
	struct moment from, at;
	uint32_t handover;
	struct pauses pauses;
};

void path_finder_deinit(struct path_finder *finder)
{
	interner_deinit(&finder->handover_ids);
	map_deinit(&finder->busy_helpers);
}

void path_add_leg(struct path_finder *finder, struct leg leg)
{
	if (leg.start_ns < leg.end_ns)
		vec_push(&finder->doings->trace->sockets.legs, leg);
}

static const struct thread *thread_of(const struct walk *walk, uint32_t id)
{
	return &walk->trace->threads.items[id];
}

/* Moves the walk back. `ending` is as in struct leg. */
static void step_back(struct walk *walk, uint64_t time_ns, uint32_t ending)
{
	time_ns = MIN(MAX(time_ns, walk->from.time_ns), walk->at.time_ns);
	path_add_leg(walk->finder, (struct leg){ time_ns, walk->at.time_ns, walk->at.thread,
						 walk->handover, ending, PHASE_WORK });
	walk->at.time_ns = time_ns;
}

/*
 * A sleep of the walk's thread that the trace does not have, in the stack of `like` if there is
 * one.
 */
static uint32_t make_sleep(struct walk *walk, const struct span *like, struct span_kind sleep)
{
	sleep.state = SPAN_ASLEEP;
	sleep.letter = 'S';
	sleep.stack = like ? span_kind(walk->trace, like)->stack : 0;
	sleep.name =
		thread_name_at(walk->trace, thread_of(walk, walk->at.thread), walk->at.time_ns - 1);
	return trace_add_kind(walk->trace, &sleep);
}

/* Goes on in another thread. One that the walk has come from needs no further handover. */
static void hand_over(struct walk *walk, uint32_t thread, uint32_t sleep)
{
	struct sockets *sockets = &walk->trace->sockets;
	struct handover step = { walk->handover, walk->at.thread, sleep };
	walk->at.thread = thread;
	for (struct handover earlier = step; earlier.thread;
	     earlier = sockets->handovers.items[earlier.before]) {
		if (earlier.thread == thread) {
			walk->handover = earlier.before;
			return;
		}
	}
	walk->handover = intern(&walk->finder->handover_ids, &step, sizeof(step));
	*vec_slot(&sockets->handovers, walk->handover) = step;
}

/*
 * The last read of an answer since `since_ns`, if its call may have been the request's. A loop may
 * read many answers before it writes any reply, and they then stand in for each other.
 */
static const struct socket_action *find_answer(const struct walk *walk, uint64_t since_ns)
{
	const struct doings *doings = walk->doings;
	const struct deed *deeds = doings->by_thread[walk->at.thread].deeds.items;
	size_t count = doings_count_before(doings, walk->at.thread, walk->at.time_ns);
	for (int i = 0; i < MOST_SKIPPED && count && deeds[count - 1].time_ns > since_ns; i++) {
		const struct socket_action *action = doings_action(doings, deeds[--count].action);
		if (!doings_is_call(doings, action) || !action->arrived_ns)
			continue;
		const struct socket_action *call =
			doings_action(doings, doings->last_sends[doings_index(doings, action)]);
		if (call && call->time_ns >= walk->start_ns)
			return action;
	}
	return NULL;
}

/* The first call that a thread made after a moment, and before it served anyone else; or NULL. */
static const struct socket_action *find_call_after(const struct doings *doings, struct moment from,
						   bool only_unanswered)
{
	const struct thread_doings *own = &doings->by_thread[from.thread];
	size_t at = doings_count_before(doings, from.thread, from.time_ns + 1);
	for (int i = 0; i < MOST_STEPS && at < own->deeds.count; i++) {
		uint32_t number = own->deeds.items[at++].action;
		const struct socket_action *action = doings_action(doings, number);
		if (!doings_is_call(doings, action))
			return NULL;
		if (action->flags & ACTION_IS_SEND &&
		    !(only_unanswered && doings->next_actions[number - 1]))
			return action;
	}
	return NULL;
}

/*
 * A proxy may do other things between an answer and its reply, such as wait for the callee to
 * close. So this looks from the other side: for the answer to the call that the request began with.
 */
static const struct socket_action *find_earlier_answer(const struct walk *walk)
{
	const struct doings *doings = walk->doings;
	const struct socket_action *action = find_call_after(doings, walk->from, false),
				   *answer = NULL;
	for (int i = 0; i < MOST_STEPS && action && action->time_ns < walk->at.time_ns; i++) {
		if (answer && action->flags & ACTION_IS_SEND)
			break;
		answer = action->arrived_ns ? action : answer;
		action = doings_action(doings, doings->next_actions[doings_index(doings, action)]);
	}
	return answer && answer->thread == walk->at.thread &&
			       walk->at.time_ns - answer->time_ns <
				       (walk->at.time_ns - walk->from.time_ns) / 4
		       ? answer
		       : NULL;
}

/* Data that a read takes from its own socket's backlog seems to come from the reader. */
static uint32_t find_callee(const struct walk *walk, const struct socket_action *answer,
			    const struct span *rest)
{
	const struct span_kind *kind = rest ? span_kind(walk->trace, rest) : NULL;
	uint32_t callee =
		kind && kind->end == CHAIN_END_NONE && rest->start_ns < answer->arrived_ns &&
				kind->object ==
					walk->trace->sockets.by_id.items[answer->socket].object
			? rest->other
			: answer->sender;
	const struct thread *thread = thread_of(walk, callee);
	return callee != answer->thread && thread->spans.count && !(thread->flags & THREAD_KERNEL)
		       ? callee
		       : 0;
}

/*
 * The callee explains the time of a call, except where it rests until its caller sends it something
 * else. Its chain would then lead to the clients of other requests.
 */
static void follow_callee(struct walk *walk, uint32_t callee, uint64_t sent_ns, uint32_t waiting,
			  uint32_t unanswered)
{
	uint32_t caller = walk->at.thread, handover = walk->handover;
	uint64_t before_ns = walk->at.time_ns;
	for (int i = 0; callee && i < MOST_STEPS && walk->at.time_ns > sent_ns; i++) {
		const struct span *rest = doings_rest_before(walk->doings, callee, before_ns);
		uint64_t woken_ns = rest ? span_end_ns(thread_of(walk, callee), rest) : 0;
		bool is_last = woken_ns <= sent_ns || i + 1 == MOST_STEPS;
		before_ns = rest ? rest->start_ns : 0;
		if (!is_last && (!span_has_waker(walk->trace, rest) ||
				 thread_of(walk, rest->other)->pid != thread_of(walk, caller)->pid))
			continue;
		hand_over(walk, callee, waiting);
		step_back(walk, is_last ? sent_ns : woken_ns, 0);
		walk->at.thread = caller;
		walk->handover = handover;
		step_back(walk, MAX(before_ns, sent_ns), unanswered);
	}
	step_back(walk, sent_ns, unanswered);
}

static uint32_t make_unanswered(struct walk *walk, const struct span *rest, uint32_t socket)
{
	uint32_t object = walk->trace->sockets.by_id.items[socket].object;
	bool is_unix = walk->trace->objects.items[object].socket.protocol == SOCKET_UNIX;
	return make_sleep(
		walk, rest,
		(struct span_kind){ .end = is_unix ? CHAIN_END_WAKER_UNKNOWN : CHAIN_END_NETWORK,
				    .object = object });
}

static void follow_call(struct walk *walk, const struct socket_action *answer,
			const struct span *rest)
{
	const struct doings *doings = walk->doings;
	const struct socket_action *call =
		doings_action(doings, doings->last_sends[doings_index(doings, answer)]);
	uint64_t sent_ns = MAX(call->time_ns, walk->from.time_ns);
	step_back(walk, MAX(answer->arrived_ns, sent_ns), 0);
	uint32_t object = walk->trace->sockets.by_id.items[answer->socket].object;
	struct span_kind waiting = { .object = object };
	if (rest && span_kind(walk->trace, rest)->object == object)
		waiting.wake_stack = span_kind(walk->trace, rest)->wake_stack;
	follow_callee(walk, find_callee(walk, answer, rest), sent_ns,
		      make_sleep(walk, rest, waiting), make_unanswered(walk, rest, answer->socket));
	walk->at.thread = call->thread;
	walk->pauses.has_called = true;
}

static bool is_on_clients(const struct walk *walk, const struct span *sleep)
{
	enum socket_side side =
		sleep_object(walk->trace, span_kind(walk->trace, sleep))->socket.side;
	return side == SOCKET_ACCEPTED || side == SOCKET_LISTENING ||
	       doings_class(walk->doings, sleep) == WAIT_ACCEPT;
}

/* Whether the wakes that ended a sleep began with a client, within `lately`. */
static bool was_ended_by_news(const struct walk *walk, const struct span *sleep,
			      struct interval lately)
{
	for (int i = 0; i < MOST_STEPS && span_has_waker(walk->trace, sleep); i++) {
		uint32_t waker = sleep->other;
		sleep = doings_rest_before(walk->doings, waker, lately.end_ns);
		if (!sleep || span_end_ns(thread_of(walk, waker), sleep) < lately.start_ns)
			return false;
		if (is_on_clients(walk, sleep))
			return true;
		lately.end_ns = span_end_ns(thread_of(walk, waker), sleep);
	}
	return false;
}

/* The thread has stayed with the request through this rest, and so explains it. */
static void stay(struct walk *walk, const struct span *rest, uint64_t woken_ns)
{
	step_back(walk, rest->start_ns, 0);
	uint64_t ns = woken_ns - MIN(walk->at.time_ns, woken_ns);
	const struct span_kind *kind = span_kind(walk->trace, rest);
	enum wait_class class = doings_class(walk->doings, rest);
	if (kind->object && !object_is_futex(sleep_object(walk->trace, kind)))
		return;
	bool may_await_news =
		class == WAIT_CONDITION || class == WAIT_SEMAPHORE || class == WAIT_FOR_WORK;
	if (may_await_news && kind->end == CHAIN_END_TIMER)
		walk->pauses.for_timer_ns += ns;
	else if (may_await_news &&
		 was_ended_by_news(
			 walk, rest,
			 (struct interval){ woken_ns - ns / JUST_BEFORE_ONE_IN, woken_ns }))
		walk->pauses.for_news_ns += ns;
	else
		walk->pauses.for_thread_ns += ns;
}

/* The request lay aside from when the thread that had it first rested. That ends the walk. */
static void lie_aside(struct walk *walk, const struct span *rest)
{
	const struct span *first =
		doings_rest_from(walk->doings, walk->from.thread, walk->from.time_ns);
	const struct span_kind *kind = span_kind(walk->trace, rest);
	bool is_news = is_on_clients(walk, rest) && kind->end != CHAIN_END_TIMER;
	/* A packet that is no client's is part of making a call, as the end of a handshake is. */
	bool is_call = kind->end == CHAIN_END_NETWORK && !is_news;
	struct span_kind aside = { .end = is_call || kind->end == CHAIN_END_TIMER
						  ? kind->end
						  : CHAIN_END_WAKER_UNKNOWN,
				   .flags = is_call ? 0 : SPAN_PUT_ASIDE };
	aside.wake_stack = aside.end == kind->end ? kind->wake_stack : 0;
	uint64_t woken_ns = walk->at.time_ns;
	step_back(walk, MIN(rest->start_ns, first ? first->start_ns : UINT64_MAX),
		  make_sleep(walk, rest, aside));
	if (!is_call && sleep_object(walk->trace, kind)->socket.side != SOCKET_CONNECTED)
		*(aside.end == CHAIN_END_TIMER ? &walk->pauses.for_timer_ns
					       : &walk->pauses.for_news_ns) +=
			woken_ns - walk->at.time_ns;
	walk->at.thread = walk->from.thread;
	walk->handover = 0;
	step_back(walk, walk->from.time_ns, 0);
}

static bool is_overtaken(const struct walk *walk)
{
	uint64_t from_ns = walk->from.time_ns, to_ns = walk->at.time_ns;
	uint64_t middle_ns = from_ns + (to_ns - from_ns) / 2;
	return walk->at.thread == walk->from.thread && !walk->pauses.has_called &&
	       doings_between(walk->doings, walk->at.thread,
			      (struct interval){ from_ns, middle_ns })
			       .rounds >= OVERTAKING_ROUNDS &&
	       doings_between(walk->doings, walk->at.thread, (struct interval){ middle_ns, to_ns })
			       .rounds >= OVERTAKING_ROUNDS;
}

static void follow_rest(struct walk *walk, const struct span *rest, bool serves_others)
{
	const struct span_kind *kind = span_kind(walk->trace, rest);
	uint64_t woken_ns =
		MIN(span_end_ns(thread_of(walk, walk->at.thread), rest), walk->at.time_ns);
	enum wait_class class = doings_class(walk->doings, rest);
	bool is_loop = class == WAIT_POLL || class == WAIT_FOR_WORK;
	bool by_thread = kind->end == CHAIN_END_NONE && thread_of(walk, rest->other)->spans.count &&
			 sleep_object(walk->trace, kind)->type != OBJECT_SOCKET;
	bool is_handed_over = by_thread && (serves_others || class == WAIT_FOR_WORK ||
					    rest->other == walk->from.thread);
	if (is_on_clients(walk, rest) || (serves_others && !by_thread) ||
	    (is_loop && kind->end == CHAIN_END_TIMER && !kind->object)) {
		step_back(walk, woken_ns, 0);
		lie_aside(walk, rest);
	} else if (is_handed_over) {
		step_back(walk, woken_ns, 0);
		walk->pauses.for_thread_ns += woken_ns - MAX(rest->start_ns, walk->from.time_ns);
		hand_over(walk, rest->other,
			  make_sleep(walk, rest,
				     (struct span_kind){ .wake_stack = kind->wake_stack }));
	} else {
		stay(walk, rest, woken_ns);
	}
}

/* Returns false if the walk's thread explains all that is left. */
static bool take_step(struct walk *walk)
{
	struct interval left = { walk->from.time_ns, walk->at.time_ns };
	const struct span *rest = doings_rest_before(walk->doings, walk->at.thread, left.end_ns);
	uint64_t woken_ns = rest ? span_end_ns(thread_of(walk, walk->at.thread), rest) : 0;
	bool has_rested = woken_ns > left.start_ns;
	bool serves_others = doings_between(walk->doings, walk->at.thread, left).served;
	/*
	 * A loop with one request in hand also wakes for its timers, while it waits for an answer.
	 */
	const struct socket_action *answer = NULL;
	if (serves_others || (has_rested && doings_class(walk->doings, rest) == WAIT_POLL))
		answer = find_answer(walk, MAX(woken_ns, left.start_ns))
				 ?: find_earlier_answer(walk);
	if (answer)
		follow_call(walk, answer,
			    doings_rest_before(walk->doings, walk->at.thread, answer->arrived_ns));
	else if (has_rested)
		follow_rest(walk, rest, serves_others);
	else if (serves_others && is_overtaken(walk))
		walk->pauses.for_news_ns += left.end_ns - left.start_ns;
	return answer || has_rested;
}

static struct walk begin_walk(struct path_finder *finder, uint64_t start_ns, struct moment from,
			      struct moment to)
{
	return (struct walk){ finder,   finder->doings, finder->doings->trace,
			      start_ns, from,           .at = to };
}

/* Puts the legs from `first` on in time order, and joins neighbours that differ in nothing else. */
static void turn_around(struct sockets *sockets, size_t first)
{
	struct leg *legs = sockets->legs.items;
	for (size_t low = first, high = sockets->legs.count; low + 1 < high; low++) {
		struct leg swapped = legs[--high];
		legs[high] = legs[low];
		legs[low] = swapped;
	}
	size_t kept = first;
	for (size_t i = first; i < sockets->legs.count; i++) {
		if (kept > first && legs[kept - 1].thread == legs[i].thread &&
		    legs[kept - 1].handover == legs[i].handover &&
		    legs[kept - 1].ending == legs[i].ending)
			legs[kept - 1].end_ns = legs[i].end_ns;
		else
			legs[kept++] = legs[i];
	}
	sockets->legs.count = kept;
}

struct pauses path_follow(struct path_finder *finder, uint64_t start_ns, struct moment from,
			  struct moment to)
{
	struct walk walk = begin_walk(finder, start_ns, from, to);
	size_t first = walk.trace->sockets.legs.count;
	for (int i = 0; i < MOST_STEPS && walk.at.time_ns > from.time_ns && take_step(&walk); i++)
		continue;
	step_back(&walk, from.time_ns, 0);
	turn_around(&walk.trace->sockets, first);
	return walk.pauses;
}

/*
 * Returns a thread that has not rested since `thread` woke it on its way to `rest`, or 0. All such
 * threads are found at the first question.
 */
static uint32_t find_busy_helper(struct path_finder *finder, uint32_t thread,
				 const struct span *rest)
{
	const struct trace *trace = finder->doings->trace;
	for (uint32_t id = 1; !finder->knows_helpers && id < trace->threads.count; id++) {
		const struct thread *helper = &trace->threads.items[id];
		const struct span *last = doings_rest_before(finder->doings, id, UINT64_MAX);
		if (!last || !span_has_waker(trace, last) || helper->flags & THREAD_EXITED ||
		    helper->role != ROLE_TARGET)
			continue;
		const struct span *next =
			doings_rest_from(finder->doings, last->other, span_end_ns(helper, last));
		if (next)
			map_slot(&finder->busy_helpers,
				 map_pair(last->other,
					  next - trace->threads.items[last->other].spans.items))
				->value = id;
	}
	finder->knows_helpers = true;
	return map_get(&finder->busy_helpers,
		       map_pair(thread, rest - trace->threads.items[thread].spans.items));
}

bool path_is_of_earlier_call(const struct path_finder *finder, struct moment from, struct moment to)
{
	const struct doings *doings = finder->doings;
	const struct socket_action *own = find_call_after(doings, from, false);
	if (!own || own->time_ns >= to.time_ns || from.thread != to.thread)
		return false;
	const struct socket_action *next =
		doings_action(doings, doings->next_actions[doings_index(doings, own)]);
	const struct socket_action *last = doings_action(
		doings, doings->by_thread[to.thread]
				.deeds.items[doings_count_before(doings, to.thread, to.time_ns) - 1]
				.action);
	const struct socket_action *call =
		doings_action(doings, doings->last_sends[doings_index(doings, last)]);
	return (!next || next->time_ns > to.time_ns) && doings_is_call(doings, last) &&
	       last->arrived_ns && call && call->time_ns < from.time_ns;
}

enum path_end path_follow_to_end(struct path_finder *finder, const struct socket_action *last)
{
	struct doings *doings = finder->doings;
	struct trace *trace = doings->trace;
	struct moment from = { last->time_ns, last->thread };
	struct walk walk =
		begin_walk(finder, 0, from, (struct moment){ trace->end_ns, last->thread });
	size_t first = trace->sockets.legs.count;
	const struct span *rest = doings_rest_from(doings, last->thread, last->time_ns);
	const struct span *latest = doings_rest_before(doings, last->thread, UINT64_MAX);
	const struct socket_action *call = rest ? find_call_after(doings, from, true) : NULL;
	bool serves_others =
		doings_between(doings, last->thread, (struct interval){ from.time_ns, UINT64_MAX })
			.served;
	if (rest && !call && !serves_others && is_on_clients(&walk, latest) &&
	    span_kind(trace, latest)->flags & SPAN_UNENDED)
		return PATH_AWAITS_CLIENT;
	enum wait_class class = rest ? doings_class(doings, rest) : WAIT_OTHER;
	bool has_stayed =
		!serves_others && (span_kind(trace, rest ?: &(struct span){ 0 })->object ||
				   (class != WAIT_POLL && class != WAIT_FOR_WORK));
	if (rest && (!has_stayed || is_on_clients(&walk, rest))) {
		uint32_t helper = call ? 0 : find_busy_helper(finder, last->thread, rest);
		if (!call && !helper)
			return PATH_IS_AT_REST;
		if (helper)
			hand_over(&walk, helper, make_sleep(&walk, rest, (struct span_kind){ 0 }));
		step_back(&walk, rest->start_ns,
			  call ? make_unanswered(&walk, rest, call->socket) : 0);
		walk.at.thread = last->thread;
		walk.handover = 0;
	} else if (!rest && serves_others && is_overtaken(&walk)) {
		return PATH_IS_AT_REST;
	}
	step_back(&walk, from.time_ns, 0);
	turn_around(&trace->sockets, first);
	return PATH_IS_OPEN;
}
