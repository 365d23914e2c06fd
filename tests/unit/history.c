#include "tests/unit/history.h"

#include "base/alloc.h"
#include "collapse/folded_writer.h"
#include "tests/unit/test.h"

#define PICK(seed, choices) ((choices)[test_random(seed, ARRAY_SIZE(choices))])

static const char *const names[] = { "pool-1-t7", "pool-1-t8", "pool-22-t7", "python3",
				     "io;x",      "a b",       "pool-#-t#" };

static const char *const stacks[] = {
	"main;lock|futex_wait;schedule",
	"main;lock|futex_wait;schedule;perf_trace_sched_switch",
	"main;read|pipe_read",
	"main;[libz.so+0x10];[libz.so+0x20];read|pipe_read;schedule",
	"[libz.so+0x10];[unknown]",
	"",
};

static const char *const thread_wakes[] = {
	"main;unlock|futex_wake",
	"main;write|pipe_write;bpf_trace_run1",
	"main;send|net_rx_action;tcp_rcv",
	"main|asm_sysvec_call;irqentry_exit;task_work_run",
	"",
};

static const char *const other_wakes[] = {
	"main;spin|asm_sysvec_timer;sysvec_timer;hrtimer_wakeup",
	"main|asm_common_interrupt;blk_done;net_rx_action",
	"|ksoftirqd;call_timer_fn;process_timeout",
	"|asm_sysvec_call;sched_ttwu_pending",
	"main|el1h_64_irq;gic_handle",
};

void history_deinit(struct history *history)
{
	vec_deinit(&history->happenings);
}

enum doing {
	UNBORN,
	ON_CPU,
	READY,
	SLEEPING,
	GONE
};

struct machine {
	struct history *history;
	uint64_t *seed;
	unsigned tick, chaos;
	unsigned variety; /* how many of the stacks and names it uses */
	bool fair;        /* the longest sleeper is woken first, which makes queues */
	enum doing doing[HISTORY_MAX_THREADS + 1];
	unsigned since[HISTORY_MAX_THREADS + 1];
};

static unsigned roll(struct machine *machine, unsigned sides)
{
	return test_random(machine->seed, sides);
}

static void emit(struct machine *machine, struct happening happening)
{
	happening.tick = machine->tick;
	if (happening.type == HAPPENS_RENAME || roll(machine, 100) >= machine->chaos)
		vec_push(&machine->history->happenings, happening);
}

static void become(struct machine *machine, unsigned thread, enum doing doing)
{
	machine->doing[thread] = doing;
	machine->since[thread] = machine->history->happenings.count;
}

/* A thread that is doing that, or 0. */
static unsigned find(struct machine *machine, enum doing doing, bool longest)
{
	unsigned count = machine->history->threads, first = roll(machine, count), found = 0;
	for (unsigned i = 0; i < count; i++) {
		unsigned thread = 1 + (first + i) % count;
		if (machine->doing[thread] == doing &&
		    (!found || (longest && machine->since[thread] < machine->since[found])))
			found = thread;
	}
	return found;
}

static const char *some_stack(struct machine *machine)
{
	return stacks[roll(machine, machine->variety) % ARRAY_SIZE(stacks)];
}

static void switch_threads(struct machine *machine, unsigned prev, char state)
{
	unsigned next = find(machine, READY, false);
	emit(machine,
	     (struct happening){ HAPPENS_SWITCH, 0, prev, next, state, some_stack(machine) });
	become(machine, prev, state == 'R' ? READY : state == 'X' ? GONE : SLEEPING);
	become(machine, next, ON_CPU);
}

static void wake(struct machine *machine, unsigned waker, unsigned wakee, const char *stack)
{
	if (!wakee)
		return;
	bool unborn = machine->doing[wakee] == UNBORN;
	emit(machine,
	     (struct happening){ unborn ? HAPPENS_FORK : HAPPENS_WAKE, 0, waker, wakee, 0, stack });
	if (machine->doing[wakee] != ON_CPU)
		become(machine, wakee, READY);
}

static void make_up_event(struct machine *machine)
{
	unsigned count = machine->history->threads + 1;
	struct happening happening = { .type = roll(machine, HAPPENS_RENAME) };
	happening.thread = roll(machine, count);
	happening.other = roll(machine, count);
	happening.state = "SSDR"[roll(machine, 4)];
	happening.text = some_stack(machine);
	if (happening.type != HAPPENS_SWITCH || happening.thread != happening.other)
		emit(machine, happening);
}

static void step(struct machine *machine)
{
	unsigned current = find(machine, ON_CPU, false), dice = roll(machine, 100);
	const char *stack =
		thread_wakes[roll(machine, machine->variety) % ARRAY_SIZE(thread_wakes)];
	/* A crowd mostly hands over, or its queues would never grow long. */
	if (machine->history->threads > 16 && roll(machine, 4))
		dice = 10 + roll(machine, 55);
	if ((!current && find(machine, READY, false)) || (dice >= 72 && dice < 76 && current)) {
		switch_threads(machine, 0, 'R');
	} else if (!current || dice < 3) {
		wake(machine, current, find(machine, SLEEPING, false),
		     PICK(machine->seed, other_wakes));
	} else if (dice < 65) {
		/* Hand over, as at a lock; or only sleep, so that sleepers pile up. */
		if (!find(machine, READY, false) || dice < 10)
			wake(machine, current, find(machine, SLEEPING, machine->fair), stack);
		else
			switch_threads(machine, current, dice % 4 ? 'S' : 'D');
	} else if (dice < 72) {
		switch_threads(machine, current, roll(machine, 12) ? 'R' : 'X');
	} else if (dice < 84) {
		wake(machine, current, find(machine, dice % 2 ? UNBORN : ON_CPU, false), stack);
	} else if (dice < 98) {
		emit(machine,
		     (struct happening){ HAPPENS_SAMPLE, 0, current, 0, 0, some_stack(machine) });
	} else {
		emit(machine, (struct happening){ HAPPENS_RENAME, 0, current, 0, 0,
						  PICK(machine->seed, names) });
	}
}

void history_invent(struct history *history, uint64_t *seed, unsigned threads, unsigned length,
		    unsigned chaos)
{
	*history = (struct history){ .origin = test_random(seed, 2), .threads = threads };
	struct machine machine = { .history = history, .seed = seed, .tick = 7, .chaos = chaos };
	machine.variety = 1 + roll(&machine, ARRAY_SIZE(names));
	machine.fair = roll(&machine, 3);
	for (unsigned thread = 1; thread <= threads; thread++) {
		bool outsider = history->origin == EVENTS_CAPTURE && !roll(&machine, 3);
		history->roles[thread] = !outsider           ? ROLE_TARGET
					 : roll(&machine, 8) ? ROLE_FOLLOWED
							     : ROLE_NAMED;
		become(&machine, thread, thread > 1 && !roll(&machine, 6) ? UNBORN : READY);
		emit(&machine, (struct happening){ HAPPENS_RENAME, 0, thread, 0, 0,
						   names[roll(&machine, machine.variety)] });
	}
	unsigned pace = 2 + roll(&machine, 4);
	for (unsigned i = 0; i < length; i++) {
		machine.tick += roll(&machine, pace);
		if (roll(&machine, 100) < chaos)
			make_up_event(&machine);
		step(&machine);
	}
}

uint32_t history_stack(struct events *events, const char *text)
{
	uint32_t frames[32];
	size_t first = ARRAY_SIZE(frames);
	for (uint32_t kernel = 0; *text;) {
		size_t length = strcspn(text, ";|");
		AUTO_FREE char *name = xstrndup(text, length);
		uint32_t flags = kernel | (*name == '[' ? FRAME_UNNAMED : 0);
		if (length)
			frames[--first] = events_frame(events, (struct frame){ name, "", flags });
		if (text[length] == '|')
			kernel = FRAME_KERNEL;
		text += length + (text[length] != '\0');
	}
	return events_stack(events, frames + first, ARRAY_SIZE(frames) - first);
}

static void feed(struct events *events, const struct happening *happening)
{
	uint64_t time_ns = (uint64_t)happening->tick * HISTORY_TICK_NS;
	unsigned thread = happening->thread;
	if (happening->type == HAPPENS_RENAME) {
		events_rename(events, thread,
			      events_name(events, happening->text, strlen(happening->text)));
		return;
	}
	uint32_t stack = history_stack(events, happening->text);
	uint32_t flags = happening->type == HAPPENS_FORK ? EVENT_NEW_THREAD : 0;
	if (happening->type == HAPPENS_SWITCH)
		events_switch(events, &(struct event_switch){ .time_ns = time_ns,
							      .prev = thread,
							      .next = happening->other,
							      .state = happening->state,
							      .stack = stack });
	else if (happening->type == HAPPENS_WAKE || happening->type == HAPPENS_FORK)
		events_wake(events,
			    &(struct event_wake){ time_ns, 0, flags, thread, happening->other,
						  stack, CHAIN_END_NONE });
	else if (happening->type == HAPPENS_SAMPLE)
		events_sample(events, time_ns, thread, stack);
	else
		events_seen(events, time_ns,
			    happening->type == HAPPENS_OTHER ? thread : THREAD_IDLE);
	if (happening->type == HAPPENS_LOSS)
		events_lost(events, thread);
}

struct trace *history_trace(const struct history *history)
{
	struct events *events = events_create(history->origin, "history");
	for (unsigned thread = 1; thread <= history->threads; thread++)
		events_set_role(events, events_add_thread(events, HISTORY_FIRST_TID + thread),
				history->roles[thread]);
	vec_foreach (happening, &history->happenings)
		feed(events, happening);
	return events_finish(events);
}

char *history_text(const struct chains *chains, uint64_t unit_ns)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	REQUIRE(out);
	folded_write(out, chains, unit_ns);
	fclose(out);
	return text;
}

char *history_folded(const struct trace *trace, const struct chain_options *options)
{
	struct chains *chains = chains_build(trace, options);
	char *text = history_text(chains, 1);
	chains_destroy(chains);
	return text;
}
