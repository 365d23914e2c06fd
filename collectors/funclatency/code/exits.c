#include "collectors/funclatency/code/exits.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "collectors/funclatency/code/function_body.h"

#define MAX_PASSED_OVER 32

/* The first instruction from `address` on that takes a probe, if nothing can turn off before it. */
static bool find_fit(struct machine_code *code, uint64_t address, uint64_t *fit)
{
	struct machine_instruction instruction;
	for (int i = 0; i < MAX_PASSED_OVER && machine_code_decode(code, address, &instruction);
	     i++) {
		*fit = address;
		if (instruction.fit != PROBE_FITS_AFTER)
			return instruction.fit == PROBE_FITS;
		address += instruction.size;
	}
	return false;
}

static int refuse_unfit(uint64_t address, struct error *err)
{
	return error_set(err, "has an instruction that the kernel cannot probe at 0x%" PRIx64,
			 address);
}

int exits_find_start(struct machine_code *code, uint64_t entry, site_list *sites, struct error *err)
{
	uint64_t start;
	if (!find_fit(code, entry, &start))
		return refuse_unfit(entry, err);
	vec_push(sites, (struct site){ start, SITE_START });
	return 0;
}

static bool jumps_between(const struct machine_instruction *instruction, uint64_t first,
			  uint64_t last)
{
	return instruction->control != CONTROL_CALL && instruction->target >= first &&
	       instruction->target <= last;
}

static int add_jump(const struct function_body *body, const struct machine_instruction *jump,
		    site_list *sites)
{
	if (jump->fit != PROBE_FITS)
		return refuse_unfit(jump->address, body->err);
	vec_push(sites, (struct site){ jump->address, SITE_JUMP });
	uint64_t stay;
	if (jump->control == CONTROL_BRANCH &&
	    find_fit(body->code, jump->address + jump->size, &stay) &&
	    map_find(&body->starts, stay))
		vec_push(sites, (struct site){ stay, SITE_STAY });
	return 0;
}

/* Adds the probe for a place where calls begin, and one for each jump that leads to that probe. */
static int add_entry(const struct function_body *body, uint64_t entry, enum site_role role,
		     site_list *sites)
{
	uint64_t fit;
	if (!find_fit(body->code, entry, &fit) || !map_find(&body->starts, fit))
		return refuse_unfit(entry, body->err);
	vec_push(sites, (struct site){ fit, role });
	vec_foreach (handover, &body->handovers)
		if (handover->entry == entry && add_jump(body, &handover->jump, sites))
			return -1;
	vec_foreach (instruction, &body->instructions)
		if (jumps_between(instruction, entry, fit) && add_jump(body, instruction, sites))
			return -1;
	return 0;
}

static int add_sites(const struct function_body *body, uint64_t entry, site_list *sites)
{
	if (add_entry(body, entry, SITE_START, sites))
		return -1;
	CLEANUP(map_deinit) struct map added = { 0 };
	map_slot(&added, entry)->value = true;
	vec_foreach (handover, &body->handovers)
		if (!map_slot(&added, handover->entry)->value++ &&
		    add_entry(body, handover->entry, SITE_ARRIVE, sites))
			return -1;
	vec_foreach (instruction, &body->instructions) {
		if (instruction->control != CONTROL_RETURN)
			continue;
		if (instruction->fit != PROBE_FITS)
			return refuse_unfit(instruction->address, body->err);
		vec_push(sites, (struct site){ instruction->address, SITE_RETURN });
	}
	return 0;
}

int exits_find(struct machine_code *code, uint64_t entry, site_list *sites, struct error *err)
{
	CLEANUP(function_body_deinit) struct function_body body;
	size_t known = sites->count;
	int status = function_body_find(&body, code, entry, err) ?: add_sites(&body, entry, sites);
	for (size_t i = known; !status && i < sites->count; i++)
		if (function_body_is_inside_instruction(&body, sites->items[i].address))
			status = error_set(err,
					   "jumps into the middle of an instruction at 0x%" PRIx64,
					   sites->items[i].address);
	if (status)
		sites->count = known;
	return status;
}

static bool leads_to_start(const struct function_body *body, uint64_t entry)
{
	uint64_t fit;
	vec_foreach (handover, &body->handovers)
		if (handover->entry == entry)
			return true;
	if (!find_fit(body->code, entry, &fit))
		return false;
	vec_foreach (instruction, &body->instructions)
		if (jumps_between(instruction, entry, fit))
			return true;
	return false;
}

bool exits_jump_to_start(struct machine_code *code, const address_list *entries)
{
	vec_foreach (from, entries) {
		CLEANUP(function_body_deinit) struct function_body body;
		struct error ignored;
		if (function_body_find(&body, code, *from, &ignored))
			continue;
		vec_foreach (to, entries)
			if (leads_to_start(&body, *to))
				return true;
	}
	return false;
}
