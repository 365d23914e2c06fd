#include "collectors/funclatency/code/ifunc.h"

#include <string.h>

/* The symbol version that a resolver asks for when it looks in the vDSO starts with this. */
#define VDSO_VERSION "LINUX_2.6"

static bool names_the_vdso(const struct machine_code *code, uint64_t address)
{
	char text[sizeof(VDSO_VERSION) - 1];
	return address && machine_code_read(code, address, text, sizeof(text)) &&
	       !memcmp(text, VDSO_VERSION, sizeof(text));
}

static void add_if_function(struct machine_code *code, uint64_t address,
			    address_list *implementations)
{
	struct code_part part;
	if (!machine_code_part_at(code, address, &part) || part.start != address)
		return;
	vec_foreach (known, implementations)
		if (*known == address)
			return;
	vec_push(implementations, address);
}

int ifunc_implementations(struct machine_code *code, uint64_t resolver,
			  address_list *implementations, struct error *err)
{
	struct code_part part;
	struct machine_instruction instruction;
	size_t known = implementations->count;
	uint64_t end = machine_code_part_at(code, resolver, &part) ? part.end : 0;
	for (uint64_t address = resolver;
	     address < end && machine_code_decode(code, address, &instruction);
	     address += instruction.size) {
		struct got_target target;
		if (names_the_vdso(code, instruction.constant))
			return error_set(err, "runs in the vDSO, which takes no probes");
		if (instruction.constant)
			add_if_function(code, instruction.constant, implementations);
		else if (instruction.control == CONTROL_NEXT && instruction.memory &&
			 machine_code_got_target(code, instruction.memory, &target) &&
			 !target.is_resolver)
			add_if_function(code, target.address, implementations);
	}
	if (implementations->count > known)
		return 0;
	return error_set(
		err,
		"is an ifunc, and its resolver's code does not show which functions it picks from; name those");
}
