/*
 * usage: make-capture pairs|sleepers|queue|tangle|crowd THREADS EVENTS FILE
 *
 * Writes a named capture of an imagined program, with about that many threads and events:
 *
 *   pairs     the threads of each pair hand work to and fro
 *   sleepers  all sleep for long behind one busy thread, which has a helper of its own
 *   queue     all queue for one lock, whose holder also waits for a helper
 *   tangle    the same from three places in random order, which makes hundreds of chains
 *   crowd     the same from twenty places, so that hardly any long chain occurs twice
 *
 * Now and then a thread that others wait for naps. It prints two figures that the chains must
 * show, in nanoseconds: all off-CPU time, and the part that ends in those naps' timer.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "capture/writer.h"

enum {
	USER_FILE = 1,
	KERNEL_FILE,
	FRAMES = 64,
	PLACES = 40, /* in the user's code, each with a stack of its own */
	LOCK_PLACES = 3,
	CROWD_PLACES = 20,
	WAKE_PLACE = PLACES,
	STACK_SLEEP = PLACES + 1,
	STACK_WAKE,
	STACK_TIMER,
	FRAME_TIMER = FRAMES - 1,
	FRAME_INTERRUPT = FRAMES,
};

struct program {
	struct capture_writer *writer;
	uint64_t now_ns, events, random;
	uint32_t threads;  /* and one more, the helper */
	uint64_t *left_ns; /* by thread: when it left its CPU, or 0 */
	uint64_t off_cpu_ns, timer_ns;
};

static uint32_t roll(struct program *program, uint32_t sides)
{
	program->random = program->random * 6364136223846793005 + 1442695040888963407;
	return (program->random >> 33) % sides;
}

static void put(struct program *program, struct capture_record record)
{
	struct error error;
	record.time_ns = program->now_ns;
	if (capture_write(program->writer, &record, &error))
		errx(1, "%s", error.message);
}

static void put_event(struct program *program, struct capture_record record)
{
	program->now_ns += 500 + roll(program, 1000);
	program->events++;
	put(program, record);
}

static void put_stack(struct program *program, uint32_t id, uint32_t leaf, uint32_t root)
{
	uint32_t frames[8] = { leaf };
	for (uint32_t i = 1; i < ARRAY_SIZE(frames); i++)
		frames[i] = root + i - 1;
	uint32_t count = id == STACK_TIMER ? 2 : ARRAY_SIZE(frames);
	put(program, (struct capture_record){ .type = CAPTURE_STACK,
					      .stack = { id, false, count, frames } });
}

static void define_stacks(struct program *program)
{
	put(program, (struct capture_record){ .type = CAPTURE_FILE,
					      .file = { .id = USER_FILE, .path = "app" } });
	put(program,
	    (struct capture_record){
		    .type = CAPTURE_FILE,
		    .file = { .id = KERNEL_FILE, .kind = CAPTURE_FILE_KERNEL, .path = "" } });
	for (uint32_t id = 1; id <= FRAMES; id++)
		put(program,
		    (struct capture_record){
			    .type = CAPTURE_FRAME,
			    .frame = { id, id > PLACES + 8 ? KERNEL_FILE : USER_FILE, id, 0 } });
	for (uint32_t id = 1; id <= PLACES; id++)
		put_stack(program, id, id, PLACES + 1);
	put_stack(program, STACK_SLEEP, PLACES + 9, PLACES + 11);
	put_stack(program, STACK_WAKE, PLACES + 10, PLACES + 11);
	put_stack(program, STACK_TIMER, FRAME_TIMER, FRAME_INTERRUPT);
}

static void define_all(struct program *program)
{
	for (uint32_t id = 1; id <= FRAMES; id++) {
		AUTO_FREE char *function = xasprintf("function_%" PRIu32, id);
		struct capture_name name = { .function = id == FRAME_TIMER ? "hrtimer_wakeup"
							 : id == FRAME_INTERRUPT
								 ? "asm_sysvec_timer"
								 : function,
					     .source = "" };
		put(program, (struct capture_record){ .type = CAPTURE_NAMES,
						      .names = { id, false, 1, &name } });
	}
	put(program, (struct capture_record){
			     .type = CAPTURE_INFO,
			     .info = { "", "imagined", "", "", "", program->now_ns, 0, 1, 0, 0 } });
	define_stacks(program);
	for (uint32_t id = 1; id <= program->threads + 1; id++) {
		AUTO_FREE char *name = id > program->threads ? xstrdup("helper")
							     : xasprintf("worker-%" PRIu32, id);
		put(program,
		    (struct capture_record){ .type = CAPTURE_STRING, .string = { id, name } });
		put(program, (struct capture_record){ .type = CAPTURE_THREAD,
						      .thread = { id, 1001, 1000 + id, 0, id,
								  CAPTURE_TARGET, 0, 0, 0 } });
		put(program,
		    (struct capture_record){
			    .type = CAPTURE_SWITCH,
			    .sched_switch = { .flags = CAPTURE_PAST, .next = id, .state = 'R' } });
	}
}

/* `prev` goes to sleep at `place`. Either thread may be 0, the idle task. */
static void hand_over(struct program *program, uint32_t prev, uint32_t place, uint32_t next)
{
	struct capture_switch event = { .prev = prev, .next = next, .state = prev ? 'S' : 'R' };
	if (prev)
		event.stacks = (struct capture_stacks){ STACK_SLEEP, .user = place };
	put_event(program,
		  (struct capture_record){ .type = CAPTURE_SWITCH, .sched_switch = event });
	if (next)
		program->off_cpu_ns += program->now_ns - program->left_ns[next];
	program->left_ns[next] = 0;
	program->left_ns[prev] = program->now_ns;
}

static void wake(struct program *program, uint32_t waker, uint32_t wakee)
{
	struct capture_stacks by_thread = { STACK_WAKE, .user = WAKE_PLACE },
			      by_timer = { .kernel = STACK_TIMER };
	put_event(program, (struct capture_record){
				   .type = CAPTURE_WAKE,
				   .wake = { 0, 0, waker, wakee, waker ? by_thread : by_timer } });
}

static void pass(struct program *program, uint32_t from, uint32_t place, uint32_t to)
{
	wake(program, from, to);
	hand_over(program, from, place, to);
}

/* `behind` threads are asleep until this one is done. */
static void nap(struct program *program, uint32_t thread, uint32_t behind)
{
	hand_over(program, thread, LOCK_PLACES + 1 + roll(program, 4), 0);
	uint64_t start_ns = program->now_ns;
	program->now_ns += 20000;
	wake(program, 0, thread);
	program->timer_ns += (program->now_ns - start_ns) * (behind + 1);
	hand_over(program, 0, 0, thread);
}

static void call_helper(struct program *program, uint32_t thread, uint32_t place, uint32_t behind)
{
	uint32_t helper = program->threads + 1;
	pass(program, thread, place, helper);
	if (!roll(program, 4))
		nap(program, helper, behind + 1);
	pass(program, helper, PLACES - 1, thread);
}

static void run_pairs(struct program *program, uint64_t events)
{
	for (uint32_t thread = 2; thread <= program->threads; thread += 2)
		hand_over(program, thread, 1, 0);
	while (program->events < events) {
		uint32_t first = 1 + 2 * roll(program, program->threads / 2);
		uint32_t awake = program->left_ns[first] ? first + 1 : first;
		if (!roll(program, 16))
			nap(program, awake, 1);
		pass(program, awake, 1 + awake % 2, 2 * first + 1 - awake);
	}
	for (uint32_t first = 1; first < program->threads; first += 2) {
		uint32_t awake = program->left_ns[first] ? first + 1 : first;
		pass(program, awake, 1, 2 * first + 1 - awake);
	}
}

static void run_sleepers(struct program *program, uint64_t events)
{
	for (uint32_t thread = 2; thread <= program->threads; thread++)
		hand_over(program, thread, 1, 0);
	uint32_t sleepers = program->threads - 1;
	for (uint32_t turn = 0; program->events < events; turn++) {
		for (int i = 0; i < 4; i++)
			call_helper(program, 1, 8 + roll(program, 8), sleepers);
		wake(program, 1, 2 + turn % sleepers);
		hand_over(program, 0, 0, 2 + turn % sleepers);
		hand_over(program, 2 + turn % sleepers, 1, 0);
	}
	for (uint32_t thread = 2; thread <= program->threads; thread++) {
		wake(program, 1, thread);
		hand_over(program, 0, 0, thread);
	}
}

static void queue_from(struct program *program, uint64_t events, uint32_t places)
{
	for (uint32_t thread = 2; thread <= program->threads; thread++)
		hand_over(program, thread, 1 + roll(program, places), 0);
	uint32_t holder = 1, helper = program->threads + 1;
	for (; program->events < events; holder = holder % program->threads + 1) {
		/* The helper's own sleep leads to its next caller, and so to the holder. */
		if (!roll(program, 4))
			nap(program, holder, program->threads);
		if (!roll(program, 4))
			call_helper(program, holder, 8, program->threads - 1);
		pass(program, holder, 1 + roll(program, places), holder % program->threads + 1);
	}
	for (uint32_t i = 1; i < program->threads; i++, holder = holder % program->threads + 1)
		pass(program, holder, 1, holder % program->threads + 1);
	pass(program, holder, 1, helper);
}

static void run_queue(struct program *program, uint64_t events)
{
	queue_from(program, events, 1);
}

static void run_tangle(struct program *program, uint64_t events)
{
	queue_from(program, events, LOCK_PLACES);
}

static void run_crowd(struct program *program, uint64_t events)
{
	queue_from(program, events, CROWD_PLACES);
}

static const struct {
	const char *name;
	void (*run)(struct program *program, uint64_t events);
} shapes[] = {
	{ "pairs", run_pairs },   { "sleepers", run_sleepers }, { "queue", run_queue },
	{ "tangle", run_tangle }, { "crowd", run_crowd },
};

static void finish(struct program *program)
{
	for (uint32_t thread = 1; thread <= program->threads + 1; thread++)
		if (program->left_ns[thread])
			program->off_cpu_ns += program->now_ns - program->left_ns[thread];
	put(program, (struct capture_record){ .type = CAPTURE_END, .end.events = program->events });
	struct error error;
	if (capture_flush(program->writer, &error))
		errx(1, "%s", error.message);
	printf("%" PRIu64 " %" PRIu64 "\n", program->off_cpu_ns, program->timer_ns);
}

int main(int argc, char **argv)
{
	size_t shape = 0;
	while (argc == 5 && shape < ARRAY_SIZE(shapes) && strcmp(argv[1], shapes[shape].name) != 0)
		shape++;
	uint64_t threads, events;
	if (argc != 5 || shape == ARRAY_SIZE(shapes) || !text_to_u64(argv[2], &threads) ||
	    threads < 2 || threads > 1000000 || !text_to_u64(argv[3], &events))
		errx(2,
		     "usage: make-capture pairs|sleepers|queue|tangle|crowd THREADS EVENTS FILE");
	AUTO_CLOSE int fd = open(argv[4], O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0)
		err(1, "%s", argv[4]);

	struct error error;
	struct program program = { .now_ns = 1000000000, .threads = threads };
	program.writer = capture_writer_create(fd, argv[4], true, &error);
	if (!program.writer)
		errx(1, "%s", error.message);
	program.left_ns = xcalloc(threads + 2, sizeof(*program.left_ns));
	define_all(&program);
	hand_over(&program, program.threads + 1, PLACES - 1, 0);
	shapes[shape].run(&program, events);
	finish(&program);
	capture_writer_destroy(program.writer);
	free(program.left_ns);
	return 0;
}
