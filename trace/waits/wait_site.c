#include "trace/waits/wait_site.h"

#include "base/alloc.h"
#include "base/text.h"
#include "trace/brief.h"
#include "trace/go_stacks.h"
#include "trace/waits/function_kinds.h"
#include "trace/waits/interpreted_calls.h"

const char page_fault_call[] = "a page fault";

/* A stack whose first `user_count` frames are user code, and whose others are the kernel's. */
struct split_stack {
	const struct stacks *stacks;
	uint32_t id;
	struct stack stack;
	size_t user_count;
};

static struct frame frame_at(const struct split_stack *split, size_t index)
{
	return stacks_frame(split->stacks, split->stack.frames[index]);
}

static struct split_stack split_at_kernel(const struct stacks *stacks, uint32_t id)
{
	struct split_stack split = { stacks, id, stacks_get(stacks, id), 0 };
	while (split.user_count < split.stack.count &&
	       !(frame_at(&split, split.user_count).flags & FRAME_KERNEL))
		split.user_count++;
	return split;
}

static bool is_named(struct frame frame)
{
	return !(frame.flags & (FRAME_UNNAMED | FRAME_MARKER));
}

/* Names mean nothing there that they would in native code. A runtime's marks are left out. */
static bool is_interpreted(struct frame frame)
{
	return frame.flags & FRAME_INTERPRETED && frame.text[0] != '[';
}

static bool has_kernel_names(const struct split_stack *split)
{
	for (size_t i = split->user_count; i < split->stack.count; i++)
		if (is_named(frame_at(split, i)))
			return true;
	return false;
}

static bool has_landmark(const struct split_stack *split, const struct wait_rule *rule)
{
	return !rule->landmark || stack_has_frame(split->stacks, split->id, rule->landmark);
}

struct rule_match {
	const struct wait_rule *rule; /* NULL if none fits */
	size_t frame;                 /* the index of the frame that it fits */
};

/* Stacks share most of their frames, so each frame is looked up in the table only once. */
static const struct wait_rule *rule_of_frame(struct wait_sites *sites, uint32_t frame,
					     enum wait_rule_scope scope)
{
	struct map_entry *entry = map_find(&sites->rules, map_pair(frame, scope));
	if (!entry) {
		entry = map_slot(&sites->rules, map_pair(frame, scope));
		struct frame named = stacks_frame(sites->stacks, frame);
		const struct wait_rule *rule = wait_rule_find(scope, named.text);
		if (rule && (!is_interpreted(named) || strchr(rule->function, '.')))
			entry->pointer = (void *)rule;
	}
	return entry->pointer;
}

/* Finds the most specific rule for the kernel frames, or for the user frames. */
static struct rule_match best_rule(struct wait_sites *sites, const struct split_stack *split,
				   enum wait_rule_scope scope)
{
	size_t from = scope == IN_KERNEL ? split->user_count : 0;
	size_t to = scope == IN_KERNEL ? split->stack.count : split->user_count;
	struct rule_match best = { 0 };
	for (size_t i = from; i < to; i++) {
		const struct wait_rule *rule = rule_of_frame(sites, split->stack.frames[i], scope);
		if (rule && (!best.rule || rule < best.rule) && has_landmark(split, rule))
			best = (struct rule_match){ rule, i };
	}
	return best;
}

/* Returns the system call or the page fault by which the thread entered the kernel, or NULL. */
static const char *kernel_call(const struct split_stack *split)
{
	for (size_t i = split->user_count; i < split->stack.count; i++) {
		const char *function = frame_at(split, i).text;
		const char *system_call = function_system_call(function);
		if (system_call)
			return system_call;
		if (function_handles_page_fault(function))
			return page_fault_call;
	}
	return NULL;
}

/* Returns the innermost kernel function that is not part of the scheduler, or NULL. */
static const char *kernel_leaf(const struct split_stack *split)
{
	for (size_t i = split->stack.count; i-- > split->user_count;) {
		struct frame frame = frame_at(split, i);
		if (is_named(frame) && !brief_is_plumbing(frame.text) &&
		    !text_starts_with(frame.text, "io_schedule"))
			return frame.text;
	}
	return NULL;
}

static bool says_something(struct frame frame)
{
	if (frame.flags & FRAME_INTERPRETED)
		return is_interpreted(frame);
	return is_named(frame) && !function_is_wrapper(frame.text);
}

static bool is_own(struct frame frame)
{
	return says_something(frame) && !(frame.flags & FRAME_LIBRARY) &&
	       !function_is_standard(frame.text);
}

static bool is_own_interpreted(struct frame frame)
{
	return is_interpreted(frame) && is_own(frame);
}

static const char *source_of(struct frame frame)
{
	return *frame.source ? frame.source : NULL;
}

/*
 * Looks from the frame `call_index` towards the root. The second caller is there to tell apart
 * uses of the first, so a recursive call, main() or a closure will not do for it.
 */
static void find_callers(struct call_path *path, const struct split_stack *split, size_t call_index,
			 bool (*is_wanted)(struct frame))
{
	size_t found = 0;
	const char *entry = NULL;
	for (size_t i = call_index; i-- && found < ARRAY_SIZE(path->callers);) {
		struct frame frame = frame_at(split, i);
		if (!is_wanted(frame)) {
			entry = says_something(frame) && !(frame.flags & FRAME_INTERPRETER)
					? frame.text
					: entry;
		} else if (!found) {
			*path = (struct call_path){
				path->call, { frame.text }, entry, source_of(frame)
			};
			found++;
		} else if (strcmp(frame.text, path->callers[0]) != 0 &&
			   strcmp(frame.text, "main") != 0 && !strchr(frame.text, '{')) {
			path->callers[found++] = frame.text;
		}
	}
}

static void apply_rule(struct wait_site *site, const struct wait_rule *rule)
{
	if (!rule)
		return;
	site->class = rule->class;
	site->label = rule->label;
	if (rule->landmark && rule->scope != IN_KERNEL)
		site->landmark = rule->landmark;
}

static bool is_poll_or_nap(enum wait_class class)
{
	return class == WAIT_POLL || class == WAIT_NAP;
}

void wait_site_set_reason(struct wait_site *site, enum reason reason)
{
	if (!reason)
		return;
	site->reason = reason;
	if (!reasons[reason].label)
		return;
	site->label = reasons[reason].label;
	site->class = reasons[reason].class;
}

static bool runs_java(const struct split_stack *split)
{
	for (size_t i = 0; i < split->user_count; i++)
		if (is_interpreted(frame_at(split, i)))
			return true;
	return stack_has_frame(split->stacks, split->id, "JavaCalls::call*");
}

/* Go's runtime has goroutines of its own, and they differ from one release to the next. */
static bool is_parked_in_gos_runtime_alone(const struct split_stack *split)
{
	for (size_t i = 0; i < split->user_count; i++)
		if (!text_starts_with(frame_at(split, i).text, "runtime."))
			return false;
	return stack_has_frame(split->stacks, split->id, "runtime.goexit*") &&
	       stack_has_frame(split->stacks, split->id, GO_PARK_FUNCTION);
}

static struct wait_site find_site(struct wait_sites *sites, uint32_t stack)
{
	const struct stacks *stacks = sites->stacks;
	struct split_stack split = split_at_kernel(stacks, stack);
	struct wait_site site = {
		.path.call = kernel_call(&split) ?: kernel_leaf(&split),
		.in_kernel_thread = !split.user_count && stack_has_frame(stacks, stack, "kthread"),
		.in_runtime_thread = (stack_has_frame(stacks, stack, "thread_native_entry") &&
				      !runs_java(&split)) ||
				     is_parked_in_gos_runtime_alone(&split),
	};
	bool is_blind = !has_kernel_names(&split);
	apply_rule(&site, best_rule(sites, &split, is_blind ? IN_PLACE_OF_KERNEL : IN_KERNEL).rule);

	struct rule_match user = { 0 };
	if (is_blind || wait_class_is_handoff(site.class) || is_poll_or_nap(site.class))
		user = best_rule(sites, &split, IN_USER_CODE);
	apply_rule(&site, user.rule);
	struct rule_match above = { 0 };
	if (user.rule && site.class == WAIT_CONDITION)
		above = best_rule(sites, &split, ABOVE_CONDITION);
	apply_rule(&site, above.rule);

	struct rule_match library = { 0 };
	if (wait_class_is_handoff(site.class) || site.class == WAIT_PIPE_READ)
		library.rule = interpreted_calls_rule(stacks, split.stack, &library.frame);
	apply_rule(&site, library.rule);

	size_t call_index = split.user_count;
	if (library.rule) {
		call_index = library.frame;
		site.path.call = frame_at(&split, call_index).text;
	} else if (user.rule) {
		call_index = user.frame;
		if (frame_at(&split, call_index).text[0] != '[')
			site.path.call = function_public_name(frame_at(&split, call_index).text);
	} else if (!site.path.call && call_index) {
		site.path.call = frame_at(&split, --call_index).text;
	}
	if (above.rule && (is_interpreted(frame_at(&split, above.frame)) ||
			   strcmp(user.rule->function, GO_PARK_FUNCTION) == 0))
		site.path.call = frame_at(&split, call_index = above.frame).text;
	else if (above.rule)
		call_index = above.frame + 1;
	bool (*const by_preference[])(struct frame) = { is_own_interpreted, is_interpreted, is_own,
							says_something };
	for (size_t i = 0;
	     i < (library.rule ? 1 : ARRAY_SIZE(by_preference)) && !site.path.callers[0]; i++)
		find_callers(&site.path, &split, call_index, by_preference[i]);

	if (is_poll_or_nap(site.class) && site.path.callers[0]) {
		const struct wait_rule *rule = wait_rule_find(AS_CALLER, site.path.callers[0]);
		if (rule && has_landmark(&split, rule))
			apply_rule(&site, rule);
	}
	wait_site_set_reason(&site, reason_of_stack(stacks, stack, true));
	return site;
}

const struct wait_site *wait_sites_get(struct wait_sites *sites, uint32_t stack)
{
	struct wait_site **site = vec_slot(&sites->by_stack, stack);
	if (!*site) {
		struct wait_site found = find_site(sites, stack);
		*site = xmemdup(&found, sizeof(found));
	}
	return *site;
}

void wait_sites_deinit(struct wait_sites *sites)
{
	vec_foreach (site, &sites->by_stack)
		free(*site);
	vec_deinit(&sites->by_stack);
	map_deinit(&sites->rules);
}

struct wait_site wait_site_of_stack(const struct stacks *stacks, uint32_t stack)
{
	CLEANUP(wait_sites_deinit) struct wait_sites sites = { .stacks = stacks };
	return find_site(&sites, stack);
}

static struct sample_site site_of_leaf(const struct split_stack *split)
{
	for (size_t i = 0; i < split->user_count; i++)
		if (function_collects_garbage(frame_at(split, i).text))
			return (struct sample_site){ SAMPLE_IN_COLLECTOR, .name = "" };
	const char *call = kernel_call(split);
	if (call)
		return (struct sample_site){ SAMPLE_IN_KERNEL_CALL, call,
					     .name_length = strlen(call) };
	size_t last = (split->user_count ?: split->stack.count) - 1;
	struct frame leaf = frame_at(split, last);
	/* What an interpreter does for a function is that function's time. */
	for (size_t i = last + 1;
	     i-- && frame_at(split, i).flags & (FRAME_INTERPRETER | FRAME_INTERPRETED);)
		if (is_interpreted(frame_at(split, i))) {
			leaf = frame_at(split, i);
			break;
		}
	if (is_named(leaf))
		return (struct sample_site){ SAMPLE_IN_FUNCTION, leaf.text,
					     .name_length = strlen(leaf.text) };
	if (leaf.text[0] != '[' || leaf.flags & FRAME_MARKER || strcmp(leaf.text, "[unknown]") == 0)
		return (struct sample_site){ SAMPLE_UNNAMED_ANYWHERE, .name = "" };
	/* The frame is "[libfoo.so+0x1a40]" or "[libfoo.so]". */
	const char *file = leaf.text + 1, *end = strstr(file, "+0x") ?: strchrnul(file, ']');
	return (struct sample_site){ SAMPLE_UNNAMED_IN_FILE, file, .name_length = end - file };
}

struct sample_site sample_site_of_stack(const struct stacks *stacks, uint32_t stack)
{
	struct split_stack split = split_at_kernel(stacks, stack);
	if (!split.stack.count)
		return (struct sample_site){ SAMPLE_NO_STACK, .name = "" };
	struct sample_site site = site_of_leaf(&split);
	struct call_path path = { 0 };
	find_callers(&path, &split, split.user_count, is_own_interpreted);
	site.own = path.callers[0];
	site.source = path.source;
	/* Everything runs under main(), so that only counts if it has a line to show. */
	for (size_t i = split.user_count; i-- && !site.own;) {
		struct frame frame = frame_at(&split, i);
		if (is_own(frame) && (*frame.source || strcmp(frame.text, "main") != 0)) {
			site.own = frame.text;
			site.source = source_of(frame);
		}
	}
	return site;
}
