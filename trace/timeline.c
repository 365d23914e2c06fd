/* The effect of each event on the timelines. docs/folded-format.md states the rules. */
#include "base/clock.h"
#include "trace/trace_builder.h"

#define EARLY_WAKE_NS NS_PER_MS
/* 146 years. It leaves spare bits in a time. */
#define LATEST_NS (UINT64_C(1) << 62)

enum {
	MAX_CPUS = 1 << 16,
	SPANS_AHEAD = 4, /* a cache line: the hardware cannot follow thousands of threads' arrays */
};

/* A thread with a timeline that can still grow. */
struct subject {
	struct events *events;
	struct thread *thread;
	struct track *track;
};

static inline bool find_subject(struct events *events, uint32_t thread, struct subject *subject)
{
	if (thread == THREAD_IDLE || thread == THREAD_UNKNOWN)
		return false;
	*subject = (struct subject){ events, &events->trace->threads.items[thread],
				     &events->tracks.items[thread] };
	if (subject->track->role == ROLE_NAMED || subject->thread->flags & THREAD_EXITED)
		return false;
	if (!subject->track->begun)
		subject->track->open_ns = subject->track->last_ns = events->trace->start_ns;
	return true;
}

/* Moves the trace's clock, which never goes back, and returns the time that the event takes. */
static inline uint64_t advance_clock(struct events *events, uint64_t time_ns, uint32_t flags)
{
	struct trace *trace = events->trace;
	if (time_ns > LATEST_NS)
		time_ns = LATEST_NS;
	if (!events->begun) {
		events->begun = true;
		trace->start_ns = time_ns;
	}
	if (time_ns > trace->end_ns)
		trace->end_ns = time_ns;
	return flags & EVENT_BACKDATED ? time_ns : trace->end_ns;
}

/* Nor does a thread's own clock go back, for a back-dated event. */
static inline uint64_t advance_track(struct track *track, uint64_t time_ns)
{
	if (time_ns > track->last_ns)
		track->last_ns = time_ns;
	return track->last_ns;
}

static inline uint8_t target_flag(const struct track *track)
{
	return track->role == ROLE_TARGET ? SPAN_TARGET : 0;
}

static uint64_t untraced_ns(const struct track *track, uint64_t start_ns, uint64_t end_ns)
{
	if (start_ns < track->target_ns)
		start_ns = track->target_ns;
	return track->role == ROLE_TARGET && end_ns > start_ns ? end_ns - start_ns : 0;
}

static void close_span(const struct subject *subject, uint64_t end_ns, uint32_t other)
{
	struct track *track = subject->track;
	struct thread *thread = subject->thread;
	if (track->open.state == SPAN_RUNNING)
		track->open.name = thread->name;
	else if (track->open.state == SPAN_UNTRACED)
		subject->events->trace->untraced_ns += untraced_ns(track, track->open_ns, end_ns);
	uint32_t *kind = &track->last_kinds[track->open.state];
	if (memcmp(&subject->events->trace->kinds.items[*kind], &track->open,
		   sizeof(track->open)) != 0)
		*kind = builder_kind(subject->events, &track->open);
	vec_push(&thread->spans, (struct span){ track->open_ns, *kind, other });
	__builtin_prefetch(vec_last(&thread->spans) + SPANS_AHEAD, 1);
	if (track->role > thread->role)
		thread->role = track->role;
	thread->end_ns = track->open_ns = end_ns;
	track->begun = true;
}

static void forget_open_span(const struct subject *subject)
{
	struct thread *thread = subject->thread;
	while (thread->samples.count && vec_last(&thread->samples)->span == thread->spans.count)
		thread->samples.count--;
	subject->track->open = (struct span_kind){ .state = SPAN_UNTRACED };
	subject->track->woken_early = false;
}

static void open_running(struct track *track, uint32_t cpu)
{
	track->open = (struct span_kind){
		.state = SPAN_RUNNING, .flags = target_flag(track), .letter = 'R', .cpu = cpu
	};
	track->woken_early = false;
}

/* The run-queue wait after a sleep keeps the sleep's name, stack and state. */
static void open_runnable(struct track *track, uint8_t flags)
{
	track->open = (struct span_kind){ .state = SPAN_RUNNABLE,
					  .flags = flags,
					  .letter = track->open.letter,
					  .name = track->open.name,
					  .stack = track->open.stack };
	track->woken_early = false;
}

/* A sleep that was woken before it began, and not again, was a wait for a CPU all along. */
static void settle_early_wake(struct track *track)
{
	if (track->open.state == SPAN_ASLEEP && track->woken_early)
		open_runnable(track, track->open.flags);
}

/* The thread shows that it is on a CPU, though no switch may have put it there. */
static inline void own_event(const struct subject *subject, uint64_t time_ns, uint32_t cpu)
{
	struct track *track = subject->track;
	if (track->open.state == SPAN_RUNNING) {
		track->woken_early = false;
		return;
	}
	settle_early_wake(track);
	if (track->open.state != SPAN_RUNNABLE || track->open.flags & SPAN_PREEMPTED) {
		forget_open_span(subject);
		close_span(subject, time_ns, 0);
	}
	open_running(track, cpu);
}

static void switch_out(const struct subject *subject, uint64_t time_ns,
		       const struct event_switch *event)
{
	struct track *track = subject->track;
	bool woken_early = track->open.state == SPAN_RUNNING && track->woken_early &&
			   time_ns - track->early_wake_ns <= EARLY_WAKE_NS;
	own_event(subject, time_ns, event->flags & EVENT_BACKDATED ? CPU_UNKNOWN : event->cpu);
	close_span(subject, time_ns, 0);
	track->switched_out = true;
	track->open = (struct span_kind){ .flags = target_flag(track),
					  .letter = event->state,
					  .name = subject->thread->name,
					  .stack = event->stack };
	switch (event->state) {
	case 'X':
	case 'Z':
	case 'x':
		subject->thread->flags |= THREAD_EXITED;
		break;
	case 'R':
		open_runnable(track, track->open.flags | SPAN_PREEMPTED);
		break;
	default:
		track->open.state = SPAN_ASLEEP;
		track->open.wake = WAKE_BY_UNKNOWN;
		track->open.object = event->object;
		track->open.owner_tid = event->owner_tid;
		track->woken_early = woken_early;
	}
}

static void switch_in(const struct subject *subject, uint64_t time_ns,
		      const struct event_switch *event)
{
	struct track *track = subject->track;
	bool past = event->flags & EVENT_BACKDATED;
	settle_early_wake(track);
	if (track->open.state == SPAN_RUNNING)
		forget_open_span(subject);
	uint32_t holder = past ? THREAD_UNKNOWN : event->prev;
	close_span(subject, time_ns, track->open.state == SPAN_RUNNABLE ? holder : 0);
	open_running(track, past ? CPU_UNKNOWN : event->cpu);
}

void events_switch(struct events *events, const struct event_switch *event)
{
	uint64_t time_ns = advance_clock(events, event->time_ns, event->flags);
	events->trace->events++;
	events->trace->switches++;
	if (event->cpu < MAX_CPUS && !(event->flags & EVENT_BACKDATED))
		*vec_slot(&events->thread_on_cpu, event->cpu) = event->next;

	struct subject subject;
	if (find_subject(events, event->prev, &subject))
		switch_out(&subject, advance_track(subject.track, time_ns), event);
	if (find_subject(events, event->next, &subject))
		switch_in(&subject, advance_track(subject.track, time_ns), event);
}

static uint32_t find_waker(const struct events *events, const struct event_wake *event)
{
	if (event->waker != THREAD_UNKNOWN || event->cpu >= events->thread_on_cpu.count)
		return event->waker;
	uint32_t thread = events->thread_on_cpu.items[event->cpu];
	if (thread == THREAD_IDLE || thread == THREAD_UNKNOWN ||
	    events->trace->threads.items[thread].flags & THREAD_EXITED ||
	    events->tracks.items[thread].joined)
		return THREAD_UNKNOWN;
	return thread;
}

static void end_sleep(const struct subject *subject, uint64_t time_ns,
		      const struct event_wake *event, uint32_t waker)
{
	struct events *events = subject->events;
	struct span_kind *sleep = &subject->track->open;
	struct verdict verdict = builder_judge_wake(events, event->stack, waker == THREAD_IDLE);
	if (event->flags & EVENT_WAKER_UNKNOWN ||
	    (verdict.source == WAKE_BY_THREAD && waker == THREAD_UNKNOWN))
		verdict = (struct verdict){ .source = WAKE_BY_UNKNOWN };
	sleep->wake = verdict.source;
	sleep->wake_stack = verdict.stack;
	if (verdict.source == WAKE_BY_THREAD)
		sleep->waker_name = events->trace->threads.items[waker].name;
	close_span(subject, time_ns, verdict.source == WAKE_BY_THREAD ? waker : 0);
	bool forked = sleep->flags & SPAN_NOT_STARTED;
	open_runnable(subject->track,
		      forked ? target_flag(subject->track) : sleep->flags | SPAN_CONTINUES);
}

static void open_not_started(const struct subject *subject, uint32_t parent)
{
	subject->track->open = (struct span_kind){ .state = SPAN_ASLEEP,
						   .flags = SPAN_NOT_STARTED,
						   .letter = 'R',
						   .name = subject->thread->name,
						   .stack = subject->events->not_started_stack };
	if (!subject->thread->parent && parent != THREAD_UNKNOWN)
		subject->thread->parent = parent;
}

void events_wake(struct events *events, const struct event_wake *event)
{
	uint64_t time_ns = advance_clock(events, event->time_ns, event->flags);
	events->trace->events++;
	events->trace->wakes++;

	struct subject subject;
	uint32_t waker = find_waker(events, event);
	bool vouched = !(event->flags & EVENT_BACKDATED) && find_subject(events, waker, &subject);
	if (vouched)
		own_event(&subject, advance_track(subject.track, time_ns), event->cpu);
	if (!find_subject(events, event->wakee, &subject))
		return;

	struct track *track = subject.track;
	if (event->flags & EVENT_NEW_THREAD && !track->begun)
		open_not_started(&subject, waker);
	if (track->open.state == SPAN_ASLEEP) {
		end_sleep(&subject, advance_track(track, time_ns), event, waker);
		if (!vouched && vec_last(&subject.thread->spans)->other)
			vec_push(&events->unvouched,
				 (struct span_place){ event->wakee,
						      subject.thread->spans.count - 1 });
	} else if (track->open.state == SPAN_RUNNING && waker != event->wakee) {
		track->woken_early = true;
		track->early_wake_ns = advance_track(track, time_ns);
	}
}

void events_sample(struct events *events, uint64_t time_ns, uint32_t thread, uint32_t stack)
{
	time_ns = advance_clock(events, time_ns, 0);
	events->trace->events++;
	events->trace->samples++;
	struct subject subject;
	if (!find_subject(events, thread, &subject))
		return;
	own_event(&subject, advance_track(subject.track, time_ns), CPU_UNKNOWN);
	vec_push(&subject.thread->samples,
		 (struct sample){ time_ns, stack, subject.thread->spans.count });
}

void events_seen(struct events *events, uint64_t time_ns, uint32_t thread)
{
	time_ns = advance_clock(events, time_ns, 0);
	struct subject subject;
	if (find_subject(events, thread, &subject))
		own_event(&subject, advance_track(subject.track, time_ns), CPU_UNKNOWN);
}

void events_lost(struct events *events, uint32_t thread)
{
	struct subject subject;
	if (find_subject(events, thread, &subject))
		forget_open_span(&subject);
}

void events_lost_before(struct events *events, uint64_t time_ns)
{
	for (uint32_t thread = 1; thread < events->tracks.count; thread++)
		if (events->tracks.items[thread].open_ns < time_ns)
			events_lost(events, thread);
}

void timeline_finish(struct events *events, uint32_t thread)
{
	struct subject subject;
	if (!find_subject(events, thread, &subject))
		return;
	struct track *track = subject.track;
	settle_early_wake(track);
	enum span_state state = track->open.state;
	/* Perf may have watched only some threads or CPUs, and so missed what came next. */
	if (!events->trace->from_capture &&
	    (state == SPAN_RUNNABLE || (state == SPAN_RUNNING && !track->switched_out)))
		forget_open_span(&subject);
	else if (state == SPAN_ASLEEP)
		track->open.flags |= SPAN_NEVER_WOKEN;
	close_span(&subject, events->trace->end_ns,
		   track->open.state == SPAN_RUNNABLE ? THREAD_UNKNOWN : 0);
}

bool timeline_join(struct events *events, uint32_t thread, uint32_t later)
{
	struct subject head, tail;
	if (!find_subject(events, thread, &head) || !find_subject(events, later, &tail) ||
	    head.track->open.state != SPAN_RUNNING || !tail.track->begun)
		return false;
	const struct span *unseen = tail.thread->spans.items;
	uint64_t seam_ns = span_end_ns(tail.thread, unseen);
	if (span_kind(events->trace, unseen)->state != SPAN_UNTRACED ||
	    seam_ns <= head.track->last_ns)
		return false;

	events->trace->untraced_ns -= untraced_ns(tail.track, unseen->start_ns, seam_ns);
	close_span(&head, seam_ns, 0);
	uint32_t shift = head.thread->spans.count - 1;
	for (size_t i = 1; i < tail.thread->spans.count; i++)
		vec_push(&head.thread->spans, tail.thread->spans.items[i]);
	vec_foreach (sample, &tail.thread->samples)
		vec_push(&head.thread->samples,
			 (struct sample){ sample->time_ns, sample->stack, sample->span + shift });
	vec_foreach (place, &events->unvouched)
		if (place->thread == later)
			*place = (struct span_place){ thread, place->span + shift };
	head.thread->tid_since_ns = seam_ns;
	head.thread->name = tail.thread->name;
	tail.track->switched_out |= head.track->switched_out;
	*head.track = *tail.track;

	*tail.track = (struct track){ .role = ROLE_NAMED, .joined = thread };
	tail.thread->role = ROLE_NAMED;
	tail.thread->spans.count = tail.thread->samples.count = 0;
	events->any_joined = true;
	return true;
}
