#include "collectors/blocked/stack_names.h"

#include <string.h>

#include "base/alloc.h"
#include "symbolize/symbolizer.h"

enum {
	SIZE_OF_A_DEFINITION = 128
};

struct stored_stack {
	size_t first;
	uint32_t count;
	bool truncated;
};

struct stack_names {
	struct symbolizer *symbolizer;
	struct name_notes *notes;
	VEC(char *) strings;
	VEC(struct stored_stack) stacks;
	VEC(uint32_t) frames;
	size_t definitions;
};

struct stack_names *stack_names_create(struct name_notes *notes)
{
	struct stack_names *names = xcalloc(1, sizeof(*names));
	names->symbolizer = symbolizer_create(&(struct symbolizer_options){ .no_inline = true });
	names->notes = notes;
	vec_push(&names->strings, xstrdup(""));
	vec_resize(&names->stacks, 1);
	return names;
}

void stack_names_destroy(struct stack_names *names)
{
	if (!names)
		return;
	symbolizer_destroy(names->symbolizer);
	vec_foreach (text, &names->strings)
		free(*text);
	vec_deinit(&names->strings);
	vec_deinit(&names->stacks);
	vec_deinit(&names->frames);
	free(names);
}

void stack_names_add(struct stack_names *names, const struct capture_record *record)
{
	symbolizer_add(names->symbolizer, record);
	names->definitions += record->type < CAPTURE_THREAD;
	if (record->type == CAPTURE_STRING)
		vec_push(&names->strings, xstrdup(record->string.text));
	if (record->type != CAPTURE_STACK)
		return;
	const struct capture_stack *stack = &record->stack;
	vec_push(&names->stacks,
		 (struct stored_stack){ names->frames.count, stack->count, stack->truncated });
	for (uint32_t i = 0; i < stack->count; i++)
		vec_push(&names->frames, stack->frames[i]);
}

const char *stack_names_string(const struct stack_names *names, uint32_t id)
{
	return names->strings.items[id];
}

void stack_names_show(struct stack_names *names, uint32_t stack, shown_stack *frames)
{
	const struct stored_stack *stored = &names->stacks.items[stack];
	frames->count = 0;
	for (uint32_t i = 0; i < stored->count; i++) {
		struct named_frame named;
		symbolizer_name(names->symbolizer, names->frames.items[stored->first + i], &named);
		name_notes_add(names->notes, &named);
		vec_push(frames,
			 (struct shown_frame){ named.names.names[0].function, !named.names.unnamed,
					       named.address, named.offset });
	}
	if (stored->truncated)
		vec_push(frames, (struct shown_frame){ .name = "[truncated]" });
}

void stack_names_trim(struct stack_names *names)
{
	symbolizer_trim(names->symbolizer);
}

void stack_names_explain(struct stack_names *names)
{
	name_notes_print(names->notes, names->symbolizer);
}

size_t stack_names_memory(const struct stack_names *names)
{
	return names->frames.count * sizeof(uint32_t) + names->definitions * SIZE_OF_A_DEFINITION;
}
