/*
 * usage: perf-text samples|sched repetitive|varied MEGABYTES EXPECTED
 *
 * Prints made-up `perf script` text, always the same, and writes the right folded lines to
 * EXPECTED, unsorted. Stacks are walks down a call graph. Repetitive text draws on a few of them;
 * in varied text each is a new walk through 20,000 functions, so that few come twice.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/intern.h"

enum {
	FUNCTIONS = 20000,
	CALLEES = 4,
	LAYERS = 32,
	KERNEL_LAYER = 18, /* functions from this layer on are the kernel's */
	REPEATED_STACKS = 400,
	REPEATED_WAITS = 20, /* a line has two of these, and two threads */
	THREADS = 64,
	CPUS = 8,
};

struct function {
	char *name;
	const char *arguments, *module;
	uint64_t address;
	uint32_t callees[CALLEES];
};

struct stack {
	size_t depth;
	uint32_t functions[LAYERS], offsets[LAYERS]; /* root first */
};

struct maker {
	bool sched, varied;
	uint64_t seed, time_us, printed;
	struct function functions[FUNCTIONS];
	struct buf text, line;
	struct interner lines;
	VEC(uint64_t) sums;
};

static uint32_t draw(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 33) % bound;
}

#define PICK(seed, array) (array)[draw(seed, ARRAY_SIZE(array))]

static void make_function(struct maker *maker, uint32_t index)
{
	static const char *const words[] = { "read",  "write", "queue",   "lock",  "page",
					     "alloc", "flush", "request", "parse", "buffer",
					     "tree",  "do",    "handle",  "io",    "commit" };
	static const char *const modules[] = { "/usr/lib/x86_64-linux-gnu/libc.so.6",
					       "/usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30",
					       "/opt/shop/bin/server",
					       "/opt/shop/lib/libstore.so" };
	static const char *const arguments[] = { "", "(int, char const*)",
						 "(std::vector<long>&) const" };
	uint64_t *seed = &maker->seed;
	uint32_t layer = index % LAYERS, per_layer = FUNCTIONS / LAYERS;
	bool kernel = layer >= KERNEL_LAYER, cxx = !kernel && draw(seed, 3) == 0;
	const char *first = PICK(seed, words), *second = PICK(seed, words);
	struct function *function = &maker->functions[index];
	function->name = xasprintf(cxx ? "shop::%s_service<unsigned long>::%s%u" : "%s_%s%u", first,
				   second, index);
	function->arguments = cxx && !maker->sched ? PICK(seed, arguments) : "";
	function->module = kernel ? "[kernel.kallsyms]" : PICK(seed, modules);
	function->address = (kernel ? 0xffffffff81000000 : 0x7f0000400000) + index * UINT64_C(1024);
	for (size_t i = 0; i < CALLEES; i++)
		function->callees[i] = draw(seed, per_layer) * LAYERS + (layer + 1) % LAYERS;
}

static struct stack make_stack(struct maker *maker)
{
	uint64_t seed =
		maker->varied ? draw(&maker->seed, INT32_MAX)
			      : draw(&maker->seed, maker->sched ? REPEATED_WAITS : REPEATED_STACKS);
	struct stack stack = { .depth = 6 + draw(&seed, LAYERS - 6) };
	uint32_t function = draw(&seed, 3) * LAYERS;
	for (size_t i = 0; i < stack.depth; i++) {
		uint32_t site = draw(&seed, CALLEES);
		stack.functions[i] = function;
		stack.offsets[i] = i + 1 < stack.depth ? 9 + 77 * site : draw(&seed, 1024);
		function = maker->functions[function].callees[site];
	}
	return stack;
}

static void print_stack(struct maker *maker, const struct stack *stack)
{
	for (size_t i = stack->depth; i--;) {
		const struct function *function = &maker->functions[stack->functions[i]];
		buf_printf(&maker->text, "\t%16" PRIx64 " %s%s",
			   function->address + stack->offsets[i], function->name,
			   function->arguments);
		/* The awk script asks for no offsets. */
		if (!maker->sched)
			buf_printf(&maker->text, "+0x%x", stack->offsets[i]);
		buf_printf(&maker->text, " (%s)\n", function->module);
	}
	buf_add_char(&maker->text, '\n');
}

static const char *thread_name(uint32_t thread)
{
	static const char *const names[] = { "server", "accept", "flusher", "worker", "gc" };
	return names[thread % ARRAY_SIZE(names)];
}

static uint32_t tid_of(uint32_t thread)
{
	return 21000 + thread;
}

static void print_header(struct maker *maker, uint32_t thread, uint32_t cpu)
{
	buf_printf(&maker->text, "%s %5u/%-5u [%03u] %5" PRIu64 ".%06" PRIu64 ": ",
		   thread_name(thread), tid_of(0), tid_of(thread), cpu, maker->time_us / 1000000,
		   maker->time_us % 1000000);
}

static void expect_stack(struct maker *maker, const struct stack *stack, bool root_first)
{
	for (size_t i = 0; i < stack->depth; i++) {
		uint32_t function = stack->functions[root_first ? i : stack->depth - 1 - i];
		buf_printf(&maker->line, ";%s", maker->functions[function].name);
	}
}

static void expect_line(struct maker *maker, uint64_t value)
{
	*vec_slot(&maker->sums, intern(&maker->lines, maker->line.data, maker->line.size)) += value;
	maker->line.size = 0;
}

static void make_sample(struct maker *maker)
{
	uint32_t thread = draw(&maker->seed, THREADS), period = 200000 + draw(&maker->seed, 99999);
	struct stack stack = make_stack(maker);
	print_header(maker, thread, thread % CPUS);
	buf_printf(&maker->text, "%10u cycles: \n", period);
	print_stack(maker, &stack);
	buf_add_string(&maker->line, thread_name(thread));
	expect_stack(maker, &stack, true);
	expect_line(maker, period);
}

/* The first CPUS are running. */
struct seat {
	uint32_t thread;
	uint64_t slept_us; /* 0 until it has slept */
	struct stack stack;
};

/* A running thread wakes a sleeping one, and goes to sleep in its favour. */
static void make_handover(struct maker *maker, struct seat *seats)
{
	uint32_t cpu = draw(&maker->seed, CPUS), waker = seats[cpu].thread;
	struct seat *bed = &seats[CPUS + draw(&maker->seed, THREADS - CPUS)];
	if (bed->slept_us) {
		uint64_t slept_us = maker->time_us - bed->slept_us;
		struct stack stack = make_stack(maker);
		print_header(maker, waker, cpu);
		buf_printf(&maker->text,
			   "sched:sched_stat_sleep: comm=%s pid=%u delay=%" PRIu64 " [ns]\n",
			   thread_name(bed->thread), tid_of(bed->thread), slept_us * 1000);
		print_stack(maker, &stack);
		buf_add_string(&maker->line, thread_name(bed->thread));
		expect_stack(maker, &bed->stack, true);
		expect_stack(maker, &stack, false);
		buf_printf(&maker->line, ";%s", thread_name(waker));
		expect_line(maker, slept_us);
	}
	print_header(maker, waker, cpu);
	buf_printf(
		&maker->text,
		"    sched:sched_switch: prev_comm=%s prev_pid=%u prev_prio=120 prev_state=S ==> "
		"next_comm=%s next_pid=%u next_prio=120\n",
		thread_name(waker), tid_of(waker), thread_name(bed->thread), tid_of(bed->thread));
	seats[cpu].thread = bed->thread;
	*bed = (struct seat){ waker, maker->time_us, make_stack(maker) };
	print_stack(maker, &bed->stack);
}

static void write_expected(const struct maker *maker, const char *path)
{
	FILE *out = fopen(path, "w");
	for (uint32_t id = 1; out && id < maker->sums.count; id++)
		fprintf(out, "%s %" PRIu64 "\n", interned_string(&maker->lines, id),
			maker->sums.items[id]);
	if (!out || fclose(out))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	static struct maker maker = { .time_us = 5000000000 };
	static struct seat seats[THREADS];
	if (argc != 5)
		errx(2, "usage: perf-text samples|sched repetitive|varied MEGABYTES EXPECTED");
	maker.sched = strcmp(argv[1], "sched") == 0;
	maker.varied = strcmp(argv[2], "varied") == 0;
	for (uint32_t i = 0; i < FUNCTIONS; i++)
		make_function(&maker, i);
	for (uint32_t i = 0; i < THREADS; i++)
		seats[i].thread = i;
	while (maker.printed < strtoull(argv[3], NULL, 10) * 1000000) {
		maker.time_us += 1 + draw(&maker.seed, 200);
		if (maker.sched)
			make_handover(&maker, seats);
		else
			make_sample(&maker);
		if (fwrite(maker.text.data, maker.text.size, 1, stdout) != 1)
			err(1, "standard output");
		maker.printed += maker.text.size;
		maker.text.size = 0;
	}
	write_expected(&maker, argv[4]);
	return fflush(stdout) != 0;
}
