/* Keeps the strings and stacks of a recording in progress, and names their frames when asked. */
#pragma once

#include "base/vec.h"
#include "capture/records.h"
#include "collectors/blocked/name_notes.h"

struct stack_names;

struct shown_frame {
	const char *name;
	bool has_offset;
	uint64_t address, offset;
};

/* Leaf first. */
typedef VEC(struct shown_frame) shown_stack;

/* `notes` is borrowed, so that it can outlast one session. */
struct stack_names *stack_names_create(struct name_notes *notes);
void stack_names_destroy(struct stack_names *names);

void stack_names_add(struct stack_names *names, const struct capture_record *record);

const char *stack_names_string(const struct stack_names *names, uint32_t id);
/* Replaces what `frames` holds. A stack that was cut short ends in "[truncated]". */
void stack_names_show(struct stack_names *names, uint32_t stack, shown_stack *frames);
/* Closes the files that naming has opened. */
void stack_names_trim(struct stack_names *names);
/* Says on standard error why frames that have been shown had no name. */
void stack_names_explain(struct stack_names *names);

/* Roughly, in bytes. */
size_t stack_names_memory(const struct stack_names *names);
