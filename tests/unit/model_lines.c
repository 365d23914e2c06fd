/* One line for each tick of each thread, spelled out in full. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tests/unit/model.h"

enum {
	MAX_FRAMES = 16
};

struct frames {
	char text[MAX_FRAMES][32]; /* leaf first */
	bool kernel[MAX_FRAMES];
	int count;
};

/* One activity of a line. */
struct part {
	uint32_t text, text_without_tid;
	unsigned waker; /* 0 unless it is a hop */
};

struct telling {
	const struct model *model;
	struct chain_options options;
	struct filter filter;
	struct interner names; /* all that the history uses */
	struct interner texts;
	bool shortens;
	struct interner spared; /* the lines that stay whole even so */
	unsigned longest;
	VEC(struct part) parts; /* those told before, by part_at()'s arguments */
};

static struct frames split(const char *stack)
{
	struct frames frames = { 0 };
	const char *bar = strchr(stack, '|');
	for (const char *end = stack + strlen(stack); end > stack;) {
		const char *start = end;
		while (start > stack && !strchr(";|", start[-1]))
			start--;
		bool tracer = text_starts_with(start, "perf_trace_") ||
			      text_starts_with(start, "bpf_trace_run");
		if (start < end && (frames.count || !tracer)) {
			memcpy(frames.text[frames.count], start, end - start);
			frames.kernel[frames.count++] = bar && start > bar;
		}
		end = start - (start > stack);
	}
	return frames;
}

static bool is(const char *frame, const char *patterns)
{
	return fnmatch(patterns, frame, FNM_EXTMATCH) == 0;
}

#define ENTRY "@(asm_sysvec_*|sysvec_*|asm_common_interrupt|el1h_64_irq)"

/* An interrupt's label, "[waker unknown]", or NULL for a thread's work. Cuts the stack. */
static const char *judge(struct frames *frames, bool by_idle)
{
	int entry = -1, timer = -1;
	bool own = false;
	for (int i = 0; i < frames->count; i++) {
		if (is(frames->text[i], "sched_ttwu_pending"))
			return "[waker unknown]";
		own |= is(frames->text[i], "@(irqentry_exit*|task_work_run)");
		if (is(frames->text[i], ENTRY) && (entry < 0 ? !own : entry == i - 1))
			entry = i;
		if (timer < 0 && is(frames->text[i], "call_timer_fn"))
			timer = i;
	}
	if (entry >= 0)
		frames->count = entry + 1;
	else if (!by_idle && timer >= 0)
		frames->count = timer + 1;
	else if (!by_idle)
		return NULL;
	for (int i = 0; i < frames->count; i++) {
		if (is(frames->text[i], "@(hrtimer_*|call_timer_fn)"))
			return "[irq:timer]";
		if (is(frames->text[i], "blk_*"))
			return "[irq:block]";
		if (is(frames->text[i], "net_rx_action"))
			return "[irq:net]";
	}
	return "[irq]";
}

static void add_frames(struct telling *telling, struct buf *out, struct frames frames,
		       bool leaf_first)
{
	const char *unnamed = NULL;
	for (int n = 0; n < frames.count; n++) {
		int i = leaf_first ? n : frames.count - 1 - n;
		const char *text = frames.text[i];
		bool marker = strcmp(text, "[not started]") == 0;
		if (!marker && telling->filter.frames == (frames.kernel[i] ? FILTER_USER_FRAMES
									   : FILTER_KERNEL_FRAMES))
			continue;
		if (telling->options.brief && is(text, "@(schedule|irqentry_exit|asm_sysvec_*)"))
			continue;
		if (telling->options.brief && *text == '[' && !marker) {
			unnamed = is(text, "?unknown?") ? "[libz.so..unknown]" : "[libz.so]";
			continue;
		}
		if (unnamed)
			buf_printf(out, ";%s", unnamed);
		unnamed = NULL;
		buf_printf(out, ";%s", text);
	}
	if (unnamed)
		buf_printf(out, ";%s", unnamed);
}

static bool differ_only_in_digits(const char *a, const char *b)
{
	while (*a && (*a == *b || (isdigit(*a) && isdigit(*b)))) {
		bool digits = isdigit(*a);
		a += digits ? strspn(a, "0123456789") : 1;
		b += digits ? strspn(b, "0123456789") : 1;
	}
	return !*a && !*b;
}

static void add_name(struct telling *telling, struct buf *out, const char *name, unsigned thread)
{
	bool merge = false;
	for (uint32_t id = 1; !thread && id < interner_count(&telling->names); id++) {
		const char *other = interned_string(&telling->names, id);
		merge |= strcmp(name, other) != 0 && differ_only_in_digits(name, other);
	}
	for (const char *at = name; *at; at++)
		if (!merge || !isdigit(*at))
			buf_add_char(out, *at == ' ' ? '_' : *at == ';' ? ':' : *at);
		else if (at == name || !isdigit(at[-1]))
			buf_add_char(out, '#');
	if (thread)
		buf_printf(out, "-%u", HISTORY_FIRST_TID + thread);
}

/* One activity, up to its waker's name. Returns the waker, if the chain goes on. */
static unsigned add_activity(struct telling *telling, struct buf *out, const struct deed *deed,
			     bool own, bool tid)
{
	enum view view = telling->options.view;
	bool runnable = deed->type == DEED_PREEMPTED || deed->type == DEED_WOKEN;
	if (deed->type == DEED_NONE || deed->type == DEED_UNTRACED) {
		buf_add_string(out, ";[untraced]");
		return 0;
	}
	if (!runnable || view == VIEW_OFFCPU || view == VIEW_RUNQ ||
	    (own && deed->type == DEED_WOKEN))
		add_frames(telling, out, split(deed->stack), false);
	if (view == VIEW_OFFCPU)
		return 0;
	if (runnable || deed->type == DEED_RUNNING || !deed->wake) {
		buf_add_string(out, runnable                     ? ";[runnable]"
				    : deed->type == DEED_RUNNING ? ";[running]"
				    : deed->never_woken          ? ";[never woken]"
								 : ";[waker unknown]");
		return 0;
	}
	struct frames wake = split(deed->wake->text);
	const char *label = judge(&wake, !deed->wake->thread);
	if (!label || label[1] == 'i') {
		buf_add_string(out, ";--");
		if (!telling->options.brief)
			add_frames(telling, out, wake, true);
	}
	buf_printf(out, ";%s", label ? label : "");
	if (label)
		return 0;
	add_name(telling, out, deed->waker_name, tid ? deed->wake->thread : 0);
	return deed->wake->thread;
}

static struct part part_at(struct telling *telling, unsigned thread, unsigned tick, bool own)
{
	struct part *part =
		vec_slot(&telling->parts, (2 * tick + own) * (HISTORY_MAX_THREADS + 1) + thread);
	if (part->text)
		return *part;
	const struct deed *deed = &telling->model->deeds[thread][tick];
	CLEANUP(buf_deinit) struct buf text = { 0 };
	add_activity(telling, &text, deed, own, false);
	part->text_without_tid = intern(&telling->texts, text.data, text.size);
	text.size = 0;
	part->waker = add_activity(telling, &text, deed, own, telling->options.tid);
	part->text = intern(&telling->texts, text.data, text.size);
	return *part;
}

static const char *part_text(const struct telling *telling, struct part part)
{
	return interned_string(&telling->texts, part.text);
}

/* `line` has `length` parts, the far end first. `out` holds the thread's name. */
static void add_parts(struct telling *telling, struct buf *out, const struct part *line,
		      unsigned length)
{
	size_t name_size = out->size;
	for (unsigned i = length; i--;)
		buf_printf(out, "%s%s", part_text(telling, line[i]), i ? ";--" : "");

	uint32_t id;
	unsigned last_hop = !line[0].waker;
	if (!telling->shortens || length - last_hop < 2 ||
	    intern_find(&telling->spared, out->data, out->size, &id))
		return;
	out->size = name_size;
	buf_printf(out, "%s;--;[more waits];--%s", part_text(telling, line[length - 1]),
		   strrchr(part_text(telling, line[last_hop]), ';'));
	if (last_hop)
		buf_printf(out, ";--%s", part_text(telling, line[0]));
}

/* Returns how many hops the chain had. */
static unsigned add_chain(struct telling *telling, struct buf *out, unsigned thread, unsigned tick)
{
	struct part parts[HISTORY_MAX_THREADS + 1];
	unsigned count = 0;
	for (; thread; count++) {
		if (count == ARRAY_SIZE(parts))
			abort();
		parts[count] = part_at(telling, thread, tick, !count);
		thread = parts[count].waker;
	}

	struct part line[ARRAY_SIZE(parts)]; /* far end first */
	unsigned length = 0;
	for (unsigned i = count; i--;) {
		unsigned again = 1;
		while (again < length && line[again].text_without_tid != parts[i].text_without_tid)
			again++;
		if (again < length && !telling->options.keep_repeats)
			length = again + 1;
		else
			line[length++] = parts[i];
	}
	unsigned depth = telling->options.depth;
	unsigned dropped = depth && depth < length ? length - depth : 0;
	add_parts(telling, out, line + dropped, length - dropped);
	return count - 1;
}

static bool is_named(struct telling *telling, const char *wanted, const char *name, unsigned thread)
{
	CLEANUP(buf_deinit) struct buf merged = { 0 };
	add_name(telling, &merged, name, 0);
	return strcmp(wanted, name) == 0 || strcmp(wanted, buf_string(&merged)) == 0 ||
	       strtoul(wanted, NULL, 10) == HISTORY_FIRST_TID + thread;
}

static bool passes(struct telling *telling, const struct deed *deed, unsigned thread, unsigned tick)
{
	const struct filter *filter = &telling->filter;
	bool named = !filter->threads.count, matched = !filter->matches.count;
	vec_foreach (wanted, &filter->threads)
		named |= is_named(telling, *wanted, deed->name, thread);
	vec_foreach (match, &filter->matches)
		matched |= strstr(deed->stack, *match) != NULL;
	uint64_t time_ns = (uint64_t)(tick - telling->model->first_tick) * HISTORY_TICK_NS;
	uint64_t wait_ns = (uint64_t)HISTORY_TICK_NS *
			   (telling->options.view == VIEW_RUNQ ? deed->ticks : deed->wait_ticks);
	return named && matched && (!filter->states[0] || strchr(filter->states, deed->state)) &&
	       time_ns >= filter->from_ns && (!filter->has_to || time_ns < filter->to_ns) &&
	       (deed->type == DEED_RUNNING ||
		(wait_ns >= filter->min_ns && (!filter->has_max || wait_ns <= filter->max_ns)));
}

static bool is_in_view(enum view view, enum deed_type type)
{
	if (type == DEED_RUNNING)
		return view == VIEW_CPU || view == VIEW_WALL;
	if (type == DEED_ASLEEP)
		return view != VIEW_CPU && view != VIEW_RUNQ;
	return (type == DEED_PREEMPTED || type == DEED_WOKEN) && view != VIEW_CPU;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static char *count_lines(const char **lines, size_t count)
{
	struct buf out = { 0 };
	vec_qsort(lines, count, sizeof(*lines), compare_texts);
	for (size_t first = 0, i = 0; i < count; i++) {
		if (i + 1 < count && lines[i + 1] == lines[i])
			continue;
		buf_printf(&out, "%s %" PRIu64 "\n", lines[i],
			   (uint64_t)(i + 1 - first) * HISTORY_TICK_NS);
		first = i + 1;
	}
	buf_string(&out);
	return out.data;
}

static const char *tell(struct telling *telling, unsigned thread, unsigned tick)
{
	CLEANUP(buf_deinit) struct buf line = { 0 };
	add_name(telling, &line, telling->model->deeds[thread][tick].name,
		 telling->options.tid ? thread : 0);
	unsigned hops = add_chain(telling, &line, thread, tick);
	if (hops > telling->longest)
		telling->longest = hops;
	return interned_string(&telling->texts, intern(&telling->texts, line.data, line.size));
}

static char *tell_all(struct telling *telling)
{
	const struct model *model = telling->model;
	const struct history *history = model->history;
	const struct chain_options *options = &telling->options;
	if (options->filter)
		telling->filter = *options->filter;
	if (options->view == VIEW_WAKE) {
		telling->options.keep_repeats = true;
		telling->options.depth = 1;
	}
	vec_foreach (at, &history->happenings)
		if (at->type == HAPPENS_RENAME)
			intern_string(&telling->names, at->text);

	VEC(const char *) lines = { 0 };
	for (unsigned thread = 1; thread <= history->threads; thread++) {
		for (unsigned tick = model->first_tick; tick < model->last_tick; tick++) {
			const struct deed *deed = &model->deeds[thread][tick];
			if (history->roles[thread] == ROLE_TARGET &&
			    is_in_view(options->view, deed->type) &&
			    passes(telling, deed, thread, tick))
				vec_push(&lines, tell(telling, thread, tick));
		}
	}
	char *text = count_lines(lines.items, lines.count);
	vec_deinit(&lines);
	interner_deinit(&telling->names);
	interner_deinit(&telling->texts);
	interner_deinit(&telling->spared);
	vec_deinit(&telling->parts);
	return text;
}

char *model_folded(const struct model *model, const struct chain_options *options,
		   unsigned *longest)
{
	struct telling telling = { .model = model, .options = *options, .longest = *longest };
	char *text = tell_all(&telling);
	*longest = telling.longest;
	return text;
}

char *model_shortened(const struct model *model, const struct chain_options *options,
		      const char *spared)
{
	struct telling telling = { .model = model, .options = *options, .shortens = true };
	for (const char *end; (end = strchr(spared, '\n')); spared = end + 1)
		intern(&telling.spared, spared,
		       (const char *)memrchr(spared, ' ', end - spared) - spared);
	return tell_all(&telling);
}
