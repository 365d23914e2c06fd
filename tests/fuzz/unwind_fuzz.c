/*
 * The input is an ELF file, whose last bytes also make up a stack. Unwinds from the addresses after
 * its entry point, and again from only the slots, which must give the same frames.
 * testdata/stacks/tiny.S is the source of the seeds.
 */
#include <elf.h>
#include <string.h>

#include "base/alloc.h"
#include "runtimes/runtimes.h"
#include "unwind/unwind.h"

enum {
	STACK = 0x7f000000,
	STACK_WORDS = 96,
	CODE_SIZE = 160,
	GENERATED = 0x60000000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool locate(void *module, uint64_t pc, struct unwind_place *place)
{
	bool anonymous = pc - GENERATED < 4096;
	*place = (struct unwind_place){ anonymous ? NULL : module, anonymous, pc, NULL };
	return pc - STACK > 4096;
}

static uint64_t word_for(uint8_t byte, uint64_t entry)
{
	if (byte < CODE_SIZE)
		return entry + byte;
	return byte < 250 ? STACK + 8U * (byte - CODE_SIZE) : GENERATED + (uint64_t)byte;
}

static void check_replay(struct unwind_input input, const struct unwind_result *first)
{
	static struct unwind_result again;
	static struct unwind_region words[UNWIND_MAX_SLOTS];
	for (size_t i = 0; i < first->slot_count; i++) {
		const struct unwind_slot *slot = &first->slots[i];
		if (i && slot->address - slot[-1].address < 8)
			return; /* regions may not overlap */
		words[i] = (struct unwind_region){ slot->address, 8, &slot->value };
	}
	input.regions = words;
	input.region_count = first->slot_count;
	input.known_registers = first->used_registers;
	unwind_stack(&input, &again);
	if (again.frame_count != first->frame_count ||
	    (again.end == UNWIND_WHOLE) != (first->end == UNWIND_WHOLE))
		abort();
	for (size_t i = 0; i < first->frame_count; i++)
		if (again.frames[i].pc != first->frames[i].pc)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct unwind_result result;
	struct unwind_module *module = unwind_module_from_memory(data, size);
	if (!module)
		return 0;
	uint64_t entry, stack[STACK_WORDS], address;
	unwind_module_address(module, size / 2, &address);
	memcpy(&entry, data + offsetof(Elf64_Ehdr, e_entry), sizeof(entry));
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = word_for(data[size - 1 - i % size], entry);

	struct unwind_region region = { STACK, sizeof(stack), stack };
	struct unwind_input input = { .known_registers = UINT32_MAX,
				      .regions = &region,
				      .region_count = 1,
				      .locate = locate,
				      .runtimes = all_runtimes,
				      .context = module };
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		input.registers[i] = STACK + 16 * i;
	for (size_t i = size % 5; i < CODE_SIZE; i += 5) {
		input.pc = entry + i;
		input.registers[UNWIND_SP] = STACK + 8 * (i % 32);
		input.in_syscall = i % 2;
		unwind_stack(&input, &result);
		if (result.slots_complete)
			check_replay(input, &result);
	}
	unwind_module_destroy(module);
	return 0;
}
