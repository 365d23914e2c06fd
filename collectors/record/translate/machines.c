#include "collectors/record/translate/machines.h"

#include <unistd.h>

#include "collectors/record/handoff/unread_runtime.h"
#include "collectors/record/translate/runtime_frames.h"

static bool read_memory(void *context, void *to, size_t size, uint64_t address)
{
	return pread(((struct machine *)context)->memory_fd, to, size, (off_t)address) ==
	       (ssize_t)size;
}

struct machine *machine_attach(struct machine *machine, const struct code_file *jit)
{
	if (!machine->has_tried && jit->memory_fd >= 0) {
		struct interpreter_file file = jit->interpreter;
		*machine = (struct machine){ file.runtime, file.runtime->machine, NULL,
					     jit->memory_fd, true };
		machine->state = machine->operations->attach(
			(struct process_memory){ read_memory, machine }, &file);
		if (!machine->state && !file.description.kind)
			unread_runtime_note(file.version, UNKNOWN_VERSION);
	}
	return machine->state ? machine : NULL;
}

void machine_deinit(struct machine *machine)
{
	if (machine->state)
		machine->operations->detach(machine->state);
}

uint32_t machine_stack(struct machine *machine, struct catalog *catalog,
		       const struct unwind_result *native, const struct native_outline *outline,
		       uint64_t now_ns, uint64_t *valid_until_ns)
{
	uint32_t ids[CAPTURE_MAX_STACK_FRAMES], count = 0;
	struct frame_names names = { .valid_until_ns = *valid_until_ns };
	bool has_named = false;
	size_t i = 0;
	for (; i < outline->count && count + MOST_INLINED <= CAPTURE_MAX_STACK_FRAMES; i++) {
		enum native_role role = outline->frames[i].role;
		if (!machine->operations->name_frame(machine->state, &native->frames[i], now_ns,
						     &names)) {
			if (role == NATIVE_FOREIGN || (role == NATIVE_INTERPRETER && !has_named))
				ids[count++] = outline->frames[i].id;
			continue;
		}
		for (size_t j = 0; j < names.count; j++)
			ids[count++] = runtime_frame_id(catalog, machine->runtime, names.frames[j]);
		has_named |= names.count;
	}
	*valid_until_ns = names.valid_until_ns;
	return has_named ? catalog_stack(catalog, ids, count,
					 native->end != UNWIND_WHOLE || i < outline->count)
			 : 0;
}
