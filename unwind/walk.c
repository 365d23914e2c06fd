#include "unwind/walk.h"

#include <string.h>

void walk_init(struct walk *walk, const struct unwind_input *input, struct unwind_result *result)
{
	static const struct unwind_region nothing;
	*walk = (struct walk){
		.input = input,
		.result = result,
		.region = &nothing,
		.pc = input->pc,
		.sp = input->registers[UNWIND_SP],
		.pc_kind = input->in_syscall ? PC_SYSCALL : PC_EXACT,
		.known = input->known_registers,
	};
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		walk->registers[number] = (struct location){ number, IN_INPUT };
	result->frame_count = result->slot_count = 0;
	result->used_registers = 0;
	result->slots_complete = true;
}

/* Slots come nearly in order, which suits an insertion sort. */
void walk_finish(struct walk *walk)
{
	struct unwind_slot *slots = walk->result->slots;
	size_t count = 0;
	for (size_t i = 0; i < walk->result->slot_count; i++) {
		struct unwind_slot slot = slots[i];
		size_t at = count;
		while (at && slots[at - 1].address > slot.address)
			at--;
		if (at && slots[at - 1].address == slot.address)
			continue;
		if (at < count)
			memmove(&slots[at + 1], &slots[at], (count - at) * sizeof(slot));
		slots[at] = slot;
		count++;
	}
	walk->result->slot_count = count;
}

/* Searches for the region that holds `address`. The word may run on into the next ones. */
static bool peek_elsewhere(struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct unwind_region *regions = walk->input->regions;
	size_t low = 0, high = walk->input->region_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (regions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	size_t filled = 0;
	for (size_t i = low - 1; i < walk->input->region_count && filled < sizeof(*value); i++) {
		uint64_t offset = address + filled - regions[i].address;
		if (offset >= regions[i].size)
			return false;
		size_t size = sizeof(*value) - filled;
		if (size > regions[i].size - offset)
			size = regions[i].size - offset;
		memcpy((char *)value + filled, (const char *)regions[i].data + offset, size);
		filled += size;
		walk->region = &regions[i];
	}
	return filled == sizeof(*value);
}

bool walk_peek(struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct unwind_region *region = walk->region;
	uint64_t offset = address - region->address;
	if (offset >= region->size || region->size - offset < sizeof(*value))
		return peek_elsewhere(walk, address, value);
	memcpy(value, (const char *)region->data + offset, sizeof(*value));
	return true;
}

bool walk_read(struct walk *walk, uint64_t address, uint64_t *value)
{
	struct unwind_result *result = walk->result;
	if (!walk_peek(walk, address, value)) {
		walk->lacked_input = true;
		return false;
	}
	if (result->slot_count == UNWIND_MAX_SLOTS && result->slots_complete)
		walk_finish(walk);
	if (result->slot_count == UNWIND_MAX_SLOTS)
		result->slots_complete = false;
	else
		result->slots[result->slot_count++] = (struct unwind_slot){ address, *value };
	return true;
}

bool walk_register(struct walk *walk, uint64_t number, uint64_t *value)
{
	if (number == UNWIND_SP || number == REGISTER_PC) {
		*value = number == UNWIND_SP ? walk->sp : walk->pc;
		return true;
	}
	if (number >= UNWIND_REGISTERS || !(walk->known >> number & 1)) {
		walk->lacked_input = true;
		return false;
	}
	struct location *location = &walk->registers[number];
	*value = location->value;
	if (location->kind == IN_INPUT) {
		walk->result->used_registers |= 1U << location->value;
		*value = walk->input->registers[location->value];
	} else if (location->kind == IN_MEMORY && !walk_read(walk, location->value, value)) {
		return false;
	}
	if (number == UNWIND_FP && *value && *value == walk->skipped_record &&
	    !walk_read(walk, *value, value))
		return false;
	*location = (struct location){ *value, IN_HAND };
	return true;
}

const struct rule *walk_rule_at_return(const struct walk *walk, uint64_t pc,
				       struct unwind_place *place)
{
	if (!walk_locate(walk, pc - 1, place) || !place->module)
		return NULL;
	return unwind_module_rule(place->module, walk->input->runtimes, place->address + 1,
				  PC_RETURN);
}
