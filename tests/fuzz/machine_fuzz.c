/* The input is the memory of a JVM or of a V8, stack included. Its frames are unwound and named. */
#include "base/alloc.h"
#include "runtimes/hotspot/jvm.h"
#include "runtimes/runtimes.h"
#include "runtimes/v8/heap.h"
#include "tests/fuzz/fake_memory.h"
#include "unwind/unwind.h"

enum {
	CHOICES = 4
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct trial {
	const struct virtual_machine *operations;
	void *machine;
	uint64_t first_generated;
};

static bool locate(void *context, uint64_t pc, struct unwind_place *place)
{
	*place = (struct unwind_place){ .anonymous = true, .address = pc };
	return pc >= ((struct trial *)context)->first_generated;
}

static enum generated_step step(void *context, struct walk *walk)
{
	struct trial *trial = context;
	return trial->operations->step(trial->machine, walk, 1);
}

static void check_wait(void *context, uint32_t waiter_tid, uint32_t holder_tid)
{
	(void)context;
	if (waiter_tid == holder_tid)
		abort();
}

/* Small offsets and types let a short input get far. */
static void *make_jvm(struct process_memory memory, uint8_t choice)
{
	struct jvm jvm = { .memory = memory, .version = 11 + choice % 15 };
	jvm_read_tables(&(struct jvm){ .memory = memory }, FAKE_BASE, FAKE_BASE + 8);
	for (size_t i = 0; i < JVM_FIELDS; i++) {
		bool is_address =
			i <= AT_CALL_STUB_RETURN || (i >= AT_THREAD_LIST && i <= AT_OOP_SHIFT);
		jvm.fields[i] = is_address ? FAKE_BASE + 8 * (i % 16) : 8 * (i % 7);
	}
	jvm.fields[choice & 16 ? COMPILED_IMMUTABLE_DATA : BLOB_MUTABLE_DATA] = ABSENT;
	jvm.fields[choice & 32 ? THREAD_OWNER_ID : AT_FIRST_THREAD] = ABSENT;
	return xmemdup(&jvm, sizeof(jvm));
}

static void *make_v8(struct process_memory memory, uint8_t choice)
{
	static const struct v8_layout layouts[] = {
		{ 10, 2, 24, 16, 32, 32, 54, 16, 24, 2, 6, 7, 0x80, 0x81, 0x81, 0x83, 0x84, 0x85 },
		{ 14, 6, 32, 24, 40, 24, 64, 8, 16, 3, 7, 8, 0x80, 0x81, 0x82, 0x83, 0x84, 0x85 },
	};
	struct v8_heap heap = { memory, &layouts[choice & 1], .version_address = FAKE_BASE };
	memset(heap.bytecode_sizes, choice >> 5, sizeof(heap.bytecode_sizes));
	return xmemdup(&heap, sizeof(heap));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fake_memory fake;
	static struct unwind_result result;
	if (size < CHOICES)
		return 0;
	bool is_v8 = data[0] & 1;
	fake_memory_fill(&fake, data + CHOICES, size - CHOICES, is_v8);
	struct process_memory memory = { fake_memory_read, &fake };
	struct trial trial = {
		runtimes_interpreter(is_v8 ? INTERPRETER_V8 : INTERPRETER_HOTSPOT)->machine,
		(is_v8 ? make_v8 : make_jvm)(memory, data[1]), FAKE_BASE
	};
	struct unwind_input input = {
		.pc = FAKE_BASE + 8U * data[2],
		.registers = { [UNWIND_SP] = FAKE_BASE, [UNWIND_FP] = FAKE_BASE + 8U * data[3] },
		.known_registers = 1U << UNWIND_FP,
		.regions = &(struct unwind_region){ FAKE_BASE, sizeof(uint64_t) * FAKE_WORDS,
						    fake.words },
		.region_count = 1,
		.locate = locate,
		.step_in_generated_code = step,
		.context = &trial,
		.runtimes = all_runtimes,
	};
	unwind_stack(&input, &result);
	if (is_v8)
		result.frames[result.frame_count++ % UNWIND_MAX_FRAMES] =
			(struct unwind_frame){ .details = { fake.words[0], fake.words[1] } };
	for (size_t i = 0; i < result.frame_count && i < UNWIND_MAX_FRAMES; i++) {
		struct frame_names names = { 0 };
		if (!trial.operations->name_frame(trial.machine, &result.frames[i], 1, &names))
			continue;
		for (size_t j = 0; j < names.count; j++)
			if (strlen(names.frames[j].name) + strlen(names.frames[j].file) > 4096)
				abort();
	}
	char name[32];
	if (!is_v8) {
		trial.operations->find_lock_waits(trial.machine, check_wait, NULL);
		trial.operations->find_thread_name(trial.machine, data[2], "", name, sizeof(name));
	}
	trial.operations->detach(trial.machine);
	return 0;
}
