/*
 * A thread's latest span is open: it is kept aside, because a later event may still change what it
 * is. trace/sleep_rules.h decides that. Closing the span appends it to the thread's spans.
 */
#include "trace/timeline.h"

/* Later times are clamped to this, which is 146 years, so that a time has bits to spare. */
#define LATEST_NS (UINT64_C(1) << 62)

enum {
	/* One cache line. The CPU's own prefetcher cannot follow thousands of threads' arrays. */
	SPANS_AHEAD = 4,
};

struct timeline {
	struct sleep_state sleep;
	struct span_kind open;
	enum thread_role role;
	uint64_t open_ns;   /* when the open span began */
	uint64_t last_ns;   /* the time of the thread's latest event */
	uint64_t target_ns; /* when it became a target, from which time untraced time counts */
	/* The last kind that it had in each state. The next is likely to be the same. */
	uint32_t last_kinds[SPAN_ASLEEP + 1];
	uint32_t joined;       /* the thread that this one turned out to be, after an exec; or 0 */
	uint32_t preempted_by; /* who took its CPU, if the open span is a preemption */
	bool begun, ever_switched_out;
	bool has_woken_another; /* since its last sleep */
	struct event_throttle
		throttle; /* of the open span, if that is runnable and `limit` is set */
};

struct span_place {
	uint32_t thread, span;
};

/* The thread that an event is being applied to. */
struct subject {
	struct timelines *all;
	struct thread *thread;
	struct timeline *timeline;
};

static const struct span_kind untraced = { .state = SPAN_UNTRACED, .end = CHAIN_END_UNTRACED };

void timelines_init(struct timelines *timelines, struct trace *trace)
{
	*timelines = (struct timelines){ .trace = trace, .verdicts.stacks = &trace->stacks };
	vec_resize(&trace->threads, 1);
	vec_resize(&timelines->by_thread, 1);
	vec_push(&trace->kinds, untraced);
}

void timelines_deinit(struct timelines *timelines)
{
	wake_verdicts_deinit(&timelines->verdicts);
	vec_deinit(&timelines->by_thread);
	vec_deinit(&timelines->thread_on_cpu);
	cpu_turns_deinit(&timelines->turns);
	vec_deinit(&timelines->unconfirmed_wakes);
}

uint32_t timelines_add_thread(struct timelines *timelines, uint32_t tid)
{
	struct trace *trace = timelines->trace;
	vec_push(&trace->threads, (struct thread){ .tid = tid });
	vec_push(&timelines->by_thread,
		 (struct timeline){ .open = untraced,
				    .role = ROLE_TARGET,
				    .target_ns = trace->from_capture ? trace->end_ns : 0 });
	return trace->threads.count - 1;
}

void timelines_set_role(struct timelines *timelines, uint32_t thread, enum thread_role role)
{
	struct timeline *timeline = &timelines->by_thread.items[thread];
	if (role == ROLE_TARGET && timeline->role != ROLE_TARGET)
		timeline->target_ns = timelines->trace->end_ns;
	/* A timeline that has begun must go on, or its open span would swallow all that follows. */
	timeline->role = role == ROLE_NAMED && timeline->begun ? ROLE_FOLLOWED : role;
}

bool timelines_has_begun(const struct timelines *timelines, uint32_t thread)
{
	return timelines->by_thread.items[thread].begun;
}

/* Returns false unless `thread` has a timeline that can still grow. */
static inline bool find_subject(struct timelines *all, uint32_t thread, struct subject *subject)
{
	if (thread == THREAD_IDLE || thread == THREAD_UNKNOWN)
		return false;
	*subject = (struct subject){ all, &all->trace->threads.items[thread],
				     &all->by_thread.items[thread] };
	if (subject->timeline->role == ROLE_NAMED || subject->thread->flags & THREAD_EXITED)
		return false;
	if (!subject->timeline->begun)
		subject->timeline->open_ns = subject->timeline->last_ns = all->trace->start_ns;
	return true;
}

/* Moves the trace's clock, which never goes back, and returns the time that the event gets. */
static inline uint64_t advance_clock(struct timelines *all, uint64_t time_ns, uint32_t flags)
{
	struct trace *trace = all->trace;
	if (time_ns > LATEST_NS)
		time_ns = LATEST_NS;
	if (!all->clock_started) {
		all->clock_started = true;
		trace->start_ns = time_ns;
	}
	if (time_ns > trace->end_ns)
		trace->end_ns = time_ns;
	return flags & (EVENT_BACKDATED | EVENT_LATE) ? time_ns : trace->end_ns;
}

/* The same for one thread's clock, which does not go back even for a backdated event. */
static inline uint64_t advance_timeline(struct timeline *timeline, uint64_t time_ns)
{
	if (time_ns > timeline->last_ns)
		timeline->last_ns = time_ns;
	return timeline->last_ns;
}

static inline uint16_t target_flag(const struct timeline *timeline)
{
	return timeline->role == ROLE_TARGET ? SPAN_TARGET : 0;
}

/* How much of an untraced span belongs to the time in which its thread was a target. */
static uint64_t untraced_ns(const struct timeline *timeline, uint64_t start_ns, uint64_t end_ns)
{
	if (start_ns < timeline->target_ns)
		start_ns = timeline->target_ns;
	return timeline->role == ROLE_TARGET && end_ns > start_ns ? end_ns - start_ns : 0;
}

/* This runs once or twice for every event, so the cost of a call would show. */
static inline __attribute__((always_inline)) void close_span(const struct subject *subject,
							     uint64_t end_ns, uint32_t other)
{
	struct trace *trace = subject->all->trace;
	struct timeline *timeline = subject->timeline;
	struct thread *thread = subject->thread;
	if (timeline->open.state == SPAN_RUNNING)
		timeline->open.name = thread->name;
	else if (timeline->open.state == SPAN_UNTRACED)
		trace->untraced_ns += untraced_ns(timeline, timeline->open_ns, end_ns);
	uint32_t *kind = &timeline->last_kinds[timeline->open.state];
	if (memcmp(&trace->kinds.items[*kind], &timeline->open, sizeof(timeline->open)) != 0)
		*kind = trace_add_kind(trace, &timeline->open);
	vec_push(&thread->spans, (struct span){ timeline->open_ns, *kind, other });
	__builtin_prefetch(vec_last(&thread->spans) + SPANS_AHEAD, 1);
	if (timeline->role > thread->role)
		thread->role = timeline->role;
	thread->end_ns = timeline->open_ns = end_ns;
	timeline->begun = true;
}

/* Each of the next three says anew what the open span is, and leaves its start alone. */

static void make_untraced(const struct subject *subject)
{
	struct thread *thread = subject->thread;
	while (thread->samples.count && vec_last(&thread->samples)->span == thread->spans.count)
		thread->samples.count--;
	subject->timeline->open = untraced;
}

static void make_running(struct timeline *timeline, uint32_t cpu)
{
	timeline->open = (struct span_kind){ .state = SPAN_RUNNING,
					     .end = CHAIN_END_RUNNING,
					     .flags = target_flag(timeline),
					     .letter = 'R',
					     .cpu = cpu };
}

/* A wait for a CPU keeps the name, stack and state letter of the switch-out that led to it. */
static void make_runnable(struct timeline *timeline, uint16_t flags)
{
	timeline->open = (struct span_kind){ .state = SPAN_RUNNABLE,
					     .end = CHAIN_END_RUNNABLE,
					     .flags = flags,
					     .letter = timeline->open.letter,
					     .name = timeline->open.name,
					     .stack = timeline->open.stack };
}

/* Closes a piece of a wait for a CPU, and opens the next. */
static void close_piece(const struct subject *subject, uint64_t end_ns, uint32_t cpu_holder,
			uint32_t limit)
{
	struct span_kind *open = &subject->timeline->open;
	open->limit = limit;
	close_span(subject, end_ns, cpu_holder);
	open->flags = (open->flags & ~SPAN_CONTINUES) | SPAN_PIECE;
}

/* Closes the open span up to `end_ns`, with a piece for each name that had the CPU meanwhile. */
static void close_queueing(const struct subject *subject, uint64_t end_ns, uint32_t cpu,
			   uint32_t last_holder)
{
	struct timeline *timeline = subject->timeline;
	struct cpu_share shares[CPU_TURNS_MAX_SHARES];
	size_t count = cpu_turns_divide(&subject->all->turns, subject->all->trace, cpu,
					(struct interval){ timeline->open_ns, end_ns }, shares);
	if (!count)
		close_piece(subject, end_ns, last_holder, 0);
	/*
	 * If the CPU that it got was idle, a preempted thread was waiting for the one that it lost.
	 */
	bool blames_preempter = count && timeline->open.flags & SPAN_PREEMPTED;
	for (size_t i = 0; i < count; i++)
		close_piece(subject, timeline->open_ns + shares[i].ns,
			    shares[i].thread == THREAD_IDLE && blames_preempter
				    ? timeline->preempted_by
				    : shares[i].thread,
			    0);
}

static void close_runnable(const struct subject *subject, uint64_t end_ns, uint32_t cpu,
			   uint32_t last_holder)
{
	struct timeline *timeline = subject->timeline;
	struct event_throttle throttle = timeline->throttle;
	timeline->throttle.limit = 0;
	uint64_t from_ns =
		throttle.from_ns > timeline->open_ns ? throttle.from_ns : timeline->open_ns;
	uint64_t to_ns = throttle.to_ns && throttle.to_ns < end_ns ? throttle.to_ns : end_ns;
	if (throttle.limit && from_ns < to_ns) {
		if (from_ns > timeline->open_ns)
			close_queueing(subject, from_ns, cpu, THREAD_UNKNOWN);
		close_piece(subject, to_ns, THREAD_UNKNOWN, throttle.limit);
		if (to_ns == end_ns)
			return;
	}
	close_queueing(subject, end_ns, cpu, last_holder);
}

/* Closes the open span as `state`, which is what it has turned out to be. */
static inline void close_span_as(const struct subject *subject, enum span_state state,
				 uint64_t end_ns, uint32_t cpu, uint32_t cpu_holder)
{
	struct timeline *timeline = subject->timeline;
	if (state == SPAN_UNTRACED)
		make_untraced(subject);
	else if (state == SPAN_RUNNABLE && timeline->open.state == SPAN_ASLEEP)
		make_runnable(timeline, timeline->open.flags & ~SPAN_AFTER_WORK);
	if (state == SPAN_RUNNABLE && (timeline->throttle.limit || subject->all->divides_cpu_waits))
		close_runnable(subject, end_ns, cpu, cpu_holder);
	else
		close_span(subject, end_ns, state == SPAN_RUNNABLE ? cpu_holder : 0);
}

/* The thread is on a CPU, although no switch may have put it there. */
static inline void apply_sighting(const struct subject *subject, enum sleep_sighting sighting,
				  uint64_t time_ns, uint32_t cpu)
{
	if (sighting == SIGHTING_EXPECTED)
		return;
	if (sighting == SIGHTING_AFTER_GAP)
		close_span_as(subject, SPAN_UNTRACED, time_ns, CPU_UNKNOWN, 0);
	make_running(subject->timeline, cpu);
}

static inline void own_event(const struct subject *subject, uint64_t time_ns, uint32_t cpu)
{
	time_ns = advance_timeline(subject->timeline, time_ns);
	apply_sighting(subject, sleep_seen_running(&subject->timeline->sleep), time_ns, cpu);
}

static void switch_out(const struct subject *subject, uint64_t time_ns,
		       const struct event_switch *event)
{
	struct timeline *timeline = subject->timeline;
	apply_sighting(subject, sleep_switch_out(&timeline->sleep, time_ns, event->state), time_ns,
		       event->flags & EVENT_BACKDATED ? CPU_UNKNOWN : event->cpu);
	enum span_state state = timeline->sleep.now;
	close_span(subject, time_ns, 0);
	timeline->ever_switched_out = true;
	timeline->throttle.limit = 0;
	timeline->preempted_by = event->flags & EVENT_BACKDATED ? THREAD_UNKNOWN : event->next;
	timeline->open = (struct span_kind){ .state = state,
					     .flags = target_flag(timeline),
					     .letter = event->state,
					     .name = subject->thread->name,
					     .stack = event->stack };
	if (state == SPAN_ASLEEP) {
		timeline->open.end = CHAIN_END_WAKER_UNKNOWN;
		timeline->open.object = event->object;
		timeline->open.owner_tid = event->owner_tid;
		if (timeline->has_woken_another || event->flags & EVENT_DID_IO)
			timeline->open.flags |= SPAN_AFTER_WORK;
	} else if (state == SPAN_RUNNABLE) {
		make_runnable(timeline, timeline->open.flags | SPAN_PREEMPTED);
	} else {
		subject->thread->flags |= THREAD_EXITED;
	}
}

static void switch_in(const struct subject *subject, uint64_t time_ns,
		      const struct event_switch *event)
{
	bool backdated = event->flags & EVENT_BACKDATED;
	close_span_as(subject, sleep_switch_in(&subject->timeline->sleep), time_ns,
		      backdated ? CPU_UNKNOWN : event->cpu,
		      backdated ? THREAD_UNKNOWN : event->prev);
	make_running(subject->timeline, backdated ? CPU_UNKNOWN : event->cpu);
}

void timelines_switch(struct timelines *timelines, const struct event_switch *event)
{
	uint64_t time_ns = advance_clock(timelines, event->time_ns, event->flags);
	timelines->trace->events++;
	timelines->trace->switches++;
	if (event->cpu < MAX_CPUS && !(event->flags & (EVENT_BACKDATED | EVENT_LATE))) {
		*vec_slot(&timelines->thread_on_cpu, event->cpu) = event->next;
		timelines_turn(timelines, time_ns, event->cpu, event->prev);
	}

	struct subject subject;
	if (find_subject(timelines, event->prev, &subject))
		switch_out(&subject, advance_timeline(subject.timeline, time_ns), event);
	if (find_subject(timelines, event->next, &subject))
		switch_in(&subject, advance_timeline(subject.timeline, time_ns), event);
}

void timelines_throttle(struct timelines *timelines, const struct event_throttle *event)
{
	struct subject subject;
	if (!find_subject(timelines, event->thread, &subject))
		return;
	bool is_of_cpu = timelines->trace->limits.items[event->limit].quota_ns;
	if (is_of_cpu)
		subject.timeline->throttle = *event;
	else if (subject.timeline->open.state == SPAN_ASLEEP)
		subject.timeline->open.limit = event->limit;
}

static uint32_t find_waker(const struct timelines *all, const struct event_wake *event)
{
	if (event->waker != THREAD_UNKNOWN || event->cpu >= all->thread_on_cpu.count)
		return event->waker;
	uint32_t thread = all->thread_on_cpu.items[event->cpu];
	if (thread == THREAD_IDLE || thread == THREAD_UNKNOWN ||
	    all->trace->threads.items[thread].flags & THREAD_EXITED ||
	    all->by_thread.items[thread].joined)
		return THREAD_UNKNOWN;
	return thread;
}

static void end_sleep(const struct subject *subject, uint64_t time_ns,
		      const struct event_wake *event, uint32_t waker)
{
	struct span_kind *sleep = &subject->timeline->open;
	struct wake_verdict verdict =
		wake_verdicts_get(&subject->all->verdicts, event->stack, waker == THREAD_IDLE);
	if (event->flags & EVENT_WAKER_UNKNOWN ||
	    (verdict.end == CHAIN_END_NONE && waker == THREAD_UNKNOWN))
		verdict = (struct wake_verdict){ .end = CHAIN_END_WAKER_UNKNOWN };
	if (event->end)
		verdict = (struct wake_verdict){ .end = event->end };
	sleep->end = verdict.end;
	sleep->wake_stack = verdict.stack;
	if (verdict.end == CHAIN_END_NONE)
		sleep->waker_name = subject->all->trace->threads.items[waker].name;
	close_span(subject, time_ns, verdict.end == CHAIN_END_NONE ? waker : 0);
	subject->timeline->has_woken_another = false;
	bool forked = sleep->flags & SPAN_NOT_STARTED;
	make_runnable(subject->timeline, forked ? target_flag(subject->timeline)
						: (sleep->flags & SPAN_TARGET) | SPAN_CONTINUES);
}

/* A new thread counts as asleep until its fork, so that a chain can go on through its parent. */
static void make_not_started(const struct subject *subject, uint32_t parent)
{
	subject->timeline->sleep = (struct sleep_state){ .now = SPAN_ASLEEP };
	subject->timeline->open = (struct span_kind){ .state = SPAN_ASLEEP,
						      .flags = SPAN_NOT_STARTED,
						      .letter = 'R',
						      .name = subject->thread->name,
						      .stack = subject->all->not_started_stack };
	if (!subject->thread->parent && parent != THREAD_UNKNOWN)
		subject->thread->parent = parent;
}

void timelines_wake(struct timelines *timelines, const struct event_wake *event)
{
	uint64_t time_ns = advance_clock(timelines, event->time_ns, event->flags);
	timelines->trace->events++;
	timelines->trace->wakes++;

	struct subject subject;
	uint32_t waker = find_waker(timelines, event);
	bool confirmed =
		!(event->flags & EVENT_BACKDATED) && find_subject(timelines, waker, &subject);
	if (confirmed)
		own_event(&subject, time_ns, event->cpu);
	if (!find_subject(timelines, event->wakee, &subject))
		return;

	struct timeline *timeline = subject.timeline;
	if (event->flags & EVENT_NEW_THREAD && !timeline->begun)
		make_not_started(&subject, waker);
	if (time_ns < timeline->last_ns)
		time_ns = timeline->last_ns;
	enum sleep_wake_effect effect =
		sleep_wake(&timeline->sleep, time_ns, waker == event->wakee);
	if (effect != WAKE_IGNORED)
		timeline->last_ns = time_ns;
	if (effect != WAKE_ENDS_SLEEP)
		return;
	end_sleep(&subject, time_ns, event, waker);
	if (!vec_last(&subject.thread->spans)->other)
		return;
	if (confirmed)
		timelines->by_thread.items[waker].has_woken_another = true;
	else
		vec_push(&timelines->unconfirmed_wakes,
			 (struct span_place){ event->wakee, subject.thread->spans.count - 1 });
}

void timelines_sample(struct timelines *timelines, uint64_t time_ns, uint32_t thread,
		      uint32_t stack)
{
	time_ns = advance_clock(timelines, time_ns, 0);
	timelines->trace->events++;
	timelines->trace->samples++;
	struct subject subject;
	if (!find_subject(timelines, thread, &subject))
		return;
	own_event(&subject, time_ns, CPU_UNKNOWN);
	vec_push(&subject.thread->samples,
		 (struct sample){ time_ns, stack, subject.thread->spans.count });
}

void timelines_seen(struct timelines *timelines, uint64_t time_ns, uint32_t thread)
{
	time_ns = advance_clock(timelines, time_ns, 0);
	struct subject subject;
	if (find_subject(timelines, thread, &subject))
		own_event(&subject, time_ns, CPU_UNKNOWN);
}

void timelines_lost(struct timelines *timelines, uint32_t thread)
{
	struct subject subject;
	if (!find_subject(timelines, thread, &subject))
		return;
	subject.timeline->sleep = (struct sleep_state){ 0 };
	make_untraced(&subject);
}

void timelines_lost_before(struct timelines *timelines, uint64_t time_ns)
{
	for (uint32_t thread = 1; thread < timelines->by_thread.count; thread++)
		if (timelines->by_thread.items[thread].open_ns < time_ns)
			timelines_lost(timelines, thread);
}

/* Closes the last span of a thread at the trace's present end. */
static void finish_timeline(struct timelines *all, uint32_t thread)
{
	struct subject subject;
	if (!find_subject(all, thread, &subject))
		return;
	struct timeline *timeline = subject.timeline;
	enum span_state state = sleep_settled(&timeline->sleep);
	/* Perf may have watched only some threads or CPUs, and so have missed what came next. */
	if (!all->trace->from_capture &&
	    (state == SPAN_RUNNABLE || (state == SPAN_RUNNING && !timeline->ever_switched_out))) {
		state = SPAN_UNTRACED;
	} else if (state == SPAN_ASLEEP) {
		timeline->open.flags |= SPAN_NEVER_WOKEN;
		timeline->open.end = CHAIN_END_NEVER_WOKEN;
	}
	close_span_as(&subject, state, all->trace->end_ns, CPU_UNKNOWN, THREAD_UNKNOWN);
}

void timelines_end(struct timelines *timelines, uint32_t thread)
{
	finish_timeline(timelines, thread);
	timelines->trace->threads.items[thread].flags |= THREAD_EXITED;
}

struct span_kind *timelines_open_span(struct timelines *timelines, uint32_t thread)
{
	return &timelines->by_thread.items[thread].open;
}

bool timelines_join(struct timelines *timelines, uint32_t thread, uint32_t later)
{
	struct subject head, tail;
	if (!find_subject(timelines, thread, &head) || !find_subject(timelines, later, &tail) ||
	    head.timeline->open.state != SPAN_RUNNING || !tail.timeline->begun)
		return false;
	/*
	 * The first span of `later` is the time before it was seen, which the other's spans fill.
	 */
	const struct span *unseen = tail.thread->spans.items;
	uint64_t seam_ns = span_end_ns(tail.thread, unseen);
	if (span_kind(timelines->trace, unseen)->state != SPAN_UNTRACED ||
	    seam_ns <= head.timeline->last_ns)
		return false;

	timelines->trace->untraced_ns -= untraced_ns(tail.timeline, unseen->start_ns, seam_ns);
	close_span(&head, seam_ns, 0);
	uint32_t shift = head.thread->spans.count - 1;
	for (size_t i = 1; i < tail.thread->spans.count; i++)
		vec_push(&head.thread->spans, tail.thread->spans.items[i]);
	vec_foreach (sample, &tail.thread->samples)
		vec_push(&head.thread->samples,
			 (struct sample){ sample->time_ns, sample->stack, sample->span + shift });
	vec_foreach (place, &timelines->unconfirmed_wakes)
		if (place->thread == later)
			*place = (struct span_place){ thread, place->span + shift };
	head.thread->tid_since_ns = seam_ns;
	head.thread->name = tail.thread->name;
	head.thread->flags |= THREAD_RENAMED;
	tail.timeline->ever_switched_out |= head.timeline->ever_switched_out;
	*head.timeline = *tail.timeline;

	*tail.timeline =
		(struct timeline){ .open = untraced, .role = ROLE_NAMED, .joined = thread };
	tail.thread->role = ROLE_NAMED;
	tail.thread->spans.count = tail.thread->samples.count = 0;
	timelines->any_joined = true;
	return true;
}

/* Spans that name a thread which was joined to another must name that other. */
static void redirect_joined_threads(struct timelines *all)
{
	vec_foreach (thread, &all->trace->threads)
		vec_foreach (span, &thread->spans)
			while (span->other != THREAD_UNKNOWN &&
			       all->by_thread.items[span->other].joined)
				span->other = all->by_thread.items[span->other].joined;
}

/* Says of the thread's first sleep after the span `index` that it comes after work. */
static void mark_next_sleep(struct trace *trace, struct thread *thread, size_t index)
{
	for (size_t i = index + 1; i < thread->spans.count && i <= index + SPANS_TO_NEXT_SLEEP;
	     i++) {
		struct span_kind kind = *span_kind(trace, &thread->spans.items[i]);
		if (kind.state != SPAN_ASLEEP)
			continue;
		kind.flags |= SPAN_AFTER_WORK;
		thread->spans.items[i].kind = trace_add_kind(trace, &kind);
		return;
	}
}

/*
 * Forgets a waker whose own timeline says that it was asleep at that moment, until a thread woke
 * it. Believing such a wake could make a chain lead in a circle.
 */
static void check_waker(struct timelines *all, struct span_place place)
{
	const struct trace *trace = all->trace;
	struct thread *thread = &trace->threads.items[place.thread];
	struct span *span = &thread->spans.items[place.span];
	uint64_t wake_ns = span_end_ns(thread, span);
	struct thread *waker = &trace->threads.items[span->other];
	const struct span *wakers = thread_span_at(waker, wake_ns - 1);
	if (!wakers)
		return;
	if (!span_has_waker(trace, wakers)) {
		mark_next_sleep(all->trace, waker, wakers - waker->spans.items);
		return;
	}
	struct span_kind kind = *span_kind(trace, span);
	kind.end = CHAIN_END_WAKER_UNKNOWN;
	kind.wake_stack = kind.waker_name = span->other = 0;
	span->kind = trace_add_kind(all->trace, &kind);
}

void timelines_finish(struct timelines *timelines)
{
	for (uint32_t thread = 1; thread < timelines->by_thread.count; thread++)
		finish_timeline(timelines, thread);
	if (timelines->any_joined)
		redirect_joined_threads(timelines);
	vec_foreach (place, &timelines->unconfirmed_wakes)
		check_waker(timelines, *place);
}
