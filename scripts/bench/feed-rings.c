/*
 * usage: feed-rings CPUS EVENTS_A_SECOND SECONDS CAPTURE
 *
 * Runs the recorder's drain, translator and writer on the rings of a machine that is not there.
 * Each round first fills the rings with 20 ms of switches and wakes, as BPF would. Prints the
 * events, the elapsed seconds, and the CPU seconds of the drain, of the translator and of the
 * writer's threads.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "capture/writer.h"
#include "collectors/record/drain/drain.h"
#include "collectors/record/translate/translator.h"

#define ROUND_NS (20 * NS_PER_MS)

enum {
	RING_SIZE = 256 << 10, /* the most that a CPU gets which is not present */
	THREADS_PER_CPU = 32,
	STACKS = 2000,
	STACK_DEPTH = 12,
	ROUNDS_PER_TICK = 12,
};

struct fake_cpu {
	uint64_t *producer;
	char *data;
	uint64_t running;
};

static struct fake_cpu *cpus;
static uint32_t cpu_count;
static uint64_t translator_ns;

/* These two take the place of libbpf's. A file in memory has a ring's layout. */
int bpf_map_create(__attribute__((unused)) enum bpf_map_type type,
		   __attribute__((unused)) const char *name, __attribute__((unused)) __u32 key_size,
		   __attribute__((unused)) __u32 value_size, __attribute__((unused)) __u32 size,
		   __attribute__((unused)) const struct bpf_map_create_opts *options)
{
	int fd = memfd_create("ring", MFD_CLOEXEC);
	return ftruncate(fd, 2 * sysconf(_SC_PAGESIZE) + 2L * RING_SIZE) ? -1 : fd;
}

int bpf_map_update_batch(__attribute__((unused)) int fd, __attribute__((unused)) const void *keys,
			 __attribute__((unused)) const void *values,
			 __attribute__((unused)) __u32 *count,
			 __attribute__((unused)) const struct bpf_map_batch_opts *options)
{
	return 0;
}

static void produce(struct fake_cpu *cpu, const void *message, uint32_t size)
{
	char *header = cpu->data + *cpu->producer % RING_SIZE;
	memcpy(header, &size, sizeof(size));
	memcpy(header + BPF_RINGBUF_HDR_SZ, message, size);
	*cpu->producer += BPF_RINGBUF_HDR_SZ + size;
}

static uint64_t draw(uint64_t below)
{
	static uint64_t state;
	return record_mix(record_mix(0, ++state), 1) % below;
}

static struct record_stacks draw_stacks(void)
{
	return (struct record_stacks){ .kernel = record_key(draw(STACKS)),
				       .user = record_key(draw(STACKS)) };
}

static void introduce_all(struct channel *channel)
{
	for (uint32_t tid = 1; tid <= cpu_count * THREADS_PER_CPU; tid++) {
		struct record_thread thread = { .head = { .kind = RECORD_THREAD,
							  .number = RECORD_TARGET },
						.identity = { record_key(tid), 1, tid, "worker" } };
		channel_send(channel, RECORD_THREAD, 0, &thread, sizeof(thread));
	}
	for (uint32_t i = 0; i < STACKS; i++) {
		struct record_kernel_stack stack = { .head = { .kind = RECORD_KERNEL_STACK,
							       .number = STACK_DEPTH },
						     .key = record_key(i) };
		for (int depth = 0; depth < STACK_DEPTH; depth++)
			stack.addresses[depth] = ~draw(STACKS);
		channel_send(channel, RECORD_KERNEL_STACK, 0, &stack, sizeof(stack));
	}
}

/* On each CPU, the running thread wakes another and gives way to it. */
static void fill_rings(uint64_t from_ns, uint64_t pairs)
{
	uint64_t step_ns = ROUND_NS / pairs;
	for (uint32_t number = 0; number < cpu_count; number++) {
		struct fake_cpu *cpu = &cpus[number];
		for (uint64_t i = 0; i < pairs; i++) {
			uint64_t ns = from_ns + i * step_ns + draw(step_ns / 2),
				 next = record_key(number * THREADS_PER_CPU + 1 +
						   draw(THREADS_PER_CPU));
			struct record_wake wake = { { .time_ns = ns, .kind = RECORD_WAKE },
						    cpu->running,
						    next,
						    draw_stacks() };
			struct record_switch out = { { .time_ns = ns + draw(step_ns / 2),
						       .kind = RECORD_SWITCH,
						       .state = 'S' },
						     cpu->running,
						     next,
						     draw_stacks(),
						     0 };
			produce(cpu, &wake, sizeof(wake));
			produce(cpu, &out, sizeof(out));
			cpu->running = next;
		}
	}
}

static void map_rings(const struct rings *rings)
{
	long page_size = sysconf(_SC_PAGESIZE);
	cpus = xcalloc(cpu_count, sizeof(*cpus));
	for (uint32_t number = 0; number < cpu_count; number++) {
		char *pages = mmap(NULL, 2 * page_size + RING_SIZE, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_POPULATE, rings_fd(rings, number), page_size);
		if (pages == MAP_FAILED)
			out_of_memory();
		cpus[number] = (struct fake_cpu){ (uint64_t *)pages, pages + page_size,
						  record_key(number * THREADS_PER_CPU + 1) };
	}
}

static int write_record(void *writer, const struct capture_record *record, struct error *err)
{
	if (record->type != CAPTURE_END)
		return capture_write(writer, record, err);
	int status = capture_write(writer, record, err) ?: capture_flush(writer, err);
	translator_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return status;
}

static void send_progress(const struct drain *drain, uint16_t kind)
{
	struct progress_message progress = { .time_ns = drain->complete_ns };
	channel_send(drain->channel, kind, 0, &progress, sizeof(progress));
}

/* Returns the time that filling took. */
static uint64_t run_rounds(struct drain *drain, uint64_t rounds, uint64_t pairs)
{
	uint64_t filling_ns = 0;
	for (uint64_t round = 1; round <= rounds; round++) {
		uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		fill_rings(round * ROUND_NS, pairs);
		filling_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
		while (!drain_until(drain, (round + 1) * ROUND_NS))
			usleep(1000);
		if (round % ROUNDS_PER_TICK == 0)
			send_progress(drain, MESSAGE_PROGRESS);
	}
	send_progress(drain, MESSAGE_END);
	channel_close(drain->channel);
	return filling_ns;
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return STATUS_USAGE;
	struct error err;
	cpu_count = strtoul(argv[1], NULL, 10);
	uint64_t rounds_a_second = NS_PER_S / ROUND_NS,
		 pairs = strtoul(argv[2], NULL, 10) / rounds_a_second / cpu_count / 2;
	struct drain drain = { .channel = channel_create(),
			       .sideband = sideband_create(0, -1, -1, 0, &err),
			       .rings = rings_create(-1, cpu_count, RING_SIZE, &err) };
	int fd = open(argv[4], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct capture_writer *writer = capture_writer_create(fd, argv[4], false, &err);
	if (!drain.rings || !writer || !pairs)
		return STATUS_FAILED;
	capture_writer_use_threads(writer);
	map_rings(drain.rings);
	__u64 epoch = 0;
	struct translator_setup setup = { .channel = drain.channel,
					  .catalog = catalog_create((struct record_sink){
						  .write = write_record, writer }),
					  .kallsyms = kallsyms_parse("", 0),
					  .epoch = &epoch };
	catalog_write(setup.catalog,
		      &(struct capture_record){ CAPTURE_INFO, .info.cpus = cpu_count });
	introduce_all(drain.channel);
	struct translator *translator = translator_start(&setup, &err);
	if (!translator)
		return program_fail(&err);

	uint64_t start_ns = monotonic_ns(), setup_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t filling_ns =
		run_rounds(&drain, strtoul(argv[3], NULL, 10) * rounds_a_second, pairs);
	struct capture_end totals;
	translator_finish(translator, &totals);
	uint64_t main_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	printf("%llu %.3f %.3f %.3f %.3f\n", (unsigned long long)totals.events,
	       (double)(monotonic_ns() - start_ns) / NS_PER_S,
	       (double)(main_ns - setup_ns - filling_ns) / NS_PER_S,
	       (double)translator_ns / NS_PER_S,
	       (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - main_ns - translator_ns) / NS_PER_S);
	capture_writer_destroy(writer);
	return 0;
}
