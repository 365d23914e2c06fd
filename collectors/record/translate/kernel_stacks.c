#include "collectors/record/translate/kernel_stacks.h"

#include "base/kernel_frames.h"
#include "base/text.h"
#include "trace/wake_stack.h"

static enum record_range_role range_role(const char *name)
{
	switch (kernel_frame_role(name)) {
	case KERNEL_FRAME_IRQ_ENTRY:
		return RECORD_IRQ_ENTRY;
	case KERNEL_FRAME_OWN_WORK:
		return RECORD_OWN_WORK;
	case KERNEL_FRAME_TIMER_FN:
		return RECORD_TIMER_FN;
	default:
		return RECORD_PLAIN;
	}
}

void kernel_stacks_find_ranges(const struct kallsyms *kallsyms, struct record_control *control)
{
	if (kallsyms_hidden(kallsyms))
		return;
	struct record_range *last = NULL; /* unless another function has come since */
	uint64_t count = 0;
	bool any_entry = false;
	struct kernel_symbol symbol;
	for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);) {
		enum record_range_role role = range_role(symbol.name);
		any_entry |= role == RECORD_IRQ_ENTRY;
		if (last && (last->role == role || symbol.start < last->end)) {
			last->end = symbol.end;
		} else if (role == RECORD_PLAIN) {
			last = NULL;
		} else if (count == RECORD_MAX_RANGES) {
			return;
		} else {
			last = &control->ranges[count++];
			*last = (struct record_range){ symbol.start, symbol.end, role };
		}
	}
	control->has_ranges = any_entry;
	while (count < RECORD_MAX_RANGES)
		control->ranges[count++].start = UINT64_MAX;
}

/* The kernel's functions that load and free programs are named like the programs themselves. */
static bool leads_to_tracer(const char *name)
{
	return kernel_frame_role(name) == KERNEL_FRAME_TRACER &&
	       !text_starts_with(name, "bpf_prog_");
}

size_t kernel_stacks_count_tracer_frames(const char *const *names, size_t count)
{
	size_t end = 0;
	while (end < count && !text_starts_with(names[end], "bpf_trace_run"))
		end++;
	/* A sample can also land between the tracepoint and that function. */
	if (end == count)
		for (end = 0; end < count && !leads_to_tracer(names[end]);)
			end++;
	if (end == count)
		return 0;
	while (end < count && kernel_frame_role(names[end]) == KERNEL_FRAME_TRACER)
		end++;
	return end;
}

/* The next frame is then no return address, and may be the first byte of its function. */
static bool interrupts_its_caller(const char *name)
{
	return kernel_frame_role(name) == KERNEL_FRAME_IRQ_ENTRY ||
	       text_starts_with(name, "asm_exc_");
}

uint32_t kernel_stacks_define(struct catalog *catalog, const struct kallsyms *kallsyms,
			      const __u64 *addresses, uint32_t count, bool of_wake)
{
	static const struct capture_file kernel = { .kind = CAPTURE_FILE_KERNEL,
						    .path = "[kernel]" };
	struct kernel_symbol symbols[RECORD_KERNEL_DEPTH] = { 0 };
	const char *names[RECORD_KERNEL_DEPTH];
	uint64_t inside[RECORD_KERNEL_DEPTH] = { 0 };
	for (size_t i = 0; i < count; i++) {
		/* After a call that never returns, a return address lies just past its function. */
		inside[i] = addresses[i] - (i > 0 && !interrupts_its_caller(names[i - 1]));
		names[i] = kallsyms_find(kallsyms, inside[i], &symbols[i]) ? symbols[i].name : "";
	}
	size_t kept = count;
	if (of_wake)
		wake_stack_judge(names, count, false, &kept);
	size_t first = kernel_stacks_count_tracer_frames(names, kept);
	if (first >= kept)
		return 0;

	uint32_t file = catalog_file(catalog, &kernel), frames[RECORD_KERNEL_DEPTH];
	for (size_t i = first; i < kept; i++) {
		struct capture_frame frame = { .file = file, .address = inside[i] };
		bool is_new;
		frames[i] = catalog_frame(catalog, frame, &is_new);
		if (is_new && *names[i])
			catalog_save_name(catalog, frames[i], names[i],
					  frame.address - symbols[i].start);
	}
	return catalog_stack(catalog, frames + first, kept - first, kept == RECORD_KERNEL_DEPTH);
}
