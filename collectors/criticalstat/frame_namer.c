#include "collectors/criticalstat/frame_namer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/kernel_frames.h"
#include "base/text.h"

/* Hashes each module's name and address, but not its use count, which changes all the time. */
static uint64_t hash_modules(void)
{
	FILE *modules = fopen("/proc/modules", "re");
	if (!modules)
		return 0;
	uint64_t hash = 0;
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, modules) > 0;) {
		const char *address = strstr(line, " 0x") ?: "";
		hash = hash * 31 + hash_bytes(line, strcspn(line, " "));
		hash = hash * 31 + hash_bytes(address, strlen(address));
	}
	fclose(modules);
	return hash;
}

int frame_namer_init(struct frame_namer *namer, struct error *err)
{
	namer->modules_hash = hash_modules();
	namer->kallsyms = kallsyms_load(err);
	return namer->kallsyms ? 0 : -1;
}

void frame_namer_deinit(struct frame_namer *namer)
{
	if (namer->kallsyms)
		kallsyms_destroy(namer->kallsyms);
	namer->kallsyms = NULL;
}

/* A return address can be just past the end of its function. */
static bool find(const struct frame_namer *namer, uint64_t address, struct kernel_symbol *symbol)
{
	return address && kallsyms_find(namer->kallsyms, address - 1, symbol);
}

static bool may_be_in_module(const struct frame_namer *namer, uint64_t address)
{
	struct kernel_symbol symbol;
	if (!find(namer, address, &symbol))
		return address;
	return *symbol.module;
}

void frame_namer_refresh(struct frame_namer *namer, const struct section_event *event,
			 size_t tracer_frames)
{
	bool needed = may_be_in_module(namer, event->start_caller) ||
		      may_be_in_module(namer, event->start_parent);
	for (size_t i = tracer_frames; !needed && i < event->frame_count; i++)
		needed = may_be_in_module(namer, event->frames[i]);
	if (!needed || kallsyms_hidden(namer->kallsyms) || hash_modules() == namer->modules_hash)
		return;
	struct frame_namer fresh;
	struct error ignored;
	if (!frame_namer_init(&fresh, &ignored)) {
		frame_namer_deinit(namer);
		*namer = fresh;
	}
}

void frame_namer_add(const struct frame_namer *namer, struct buf *out, uint64_t address,
		     bool offset)
{
	struct kernel_symbol symbol;
	if (!find(namer, address, &symbol)) {
		buf_add_string(out, "[unknown]");
		return;
	}
	text_add_terminal(out, symbol.name);
	if (offset)
		buf_printf(out, "+0x%" PRIx64, address - symbol.start);
}

static bool is_tracer(const char *name)
{
	/* These stand between the code that ends a section and the tracepoint. */
	static const char *const prefixes[] = { "trace_hardirqs_on", "trace_irq_enable",
						"trace_preempt_",    "preempt_count_sub",
						"preempt_latency_",  "bpf_get_stack" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return kernel_frame_role(name) == KERNEL_FRAME_TRACER;
}

size_t frame_namer_count_tracer(const struct frame_namer *namer, const __u64 *frames, size_t count)
{
	size_t tracer = 0;
	/* The BPF program has no name. */
	for (size_t i = 0; i < count; i++) {
		struct kernel_symbol symbol;
		if (!find(namer, frames[i], &symbol))
			continue;
		if (!is_tracer(symbol.name))
			break;
		tracer = i + 1;
	}
	return tracer;
}
