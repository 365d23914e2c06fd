#include "explain/render/sentences.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "explain/render/screen.h"

enum {
	MOST_SHARES = 3,
	LEAST_SHARE = 20, /* one in so many */
};

const char *words_wait_label(const struct wait *wait)
{
	return wait->for_cpu ? "a CPU" : wait->place.label ?: "a wakeup";
}

void words_add_waiters(struct buf *out, const struct explanation *explanation,
		       const struct wait *wait)
{
	buf_add_string(out, explanation_text(explanation, shares_top(&wait->threads).id));
	if (wait->threads.portions.count > 1)
		buf_printf(out, " and %zu more", wait->threads.portions.count - 1);
}

void words_add_cause(struct buf *out, const struct cause *cause)
{
	buf_printf(out, "%s: %s", cause->subject, cause->doing);
}

/* Labels of folded lines, as a person would say them. */
static const char *plain(const char *name)
{
	static const char *const words[ENDING_COUNT] = {
		[ENDING_TIMER] = "a timer",          [ENDING_DISK] = "the disk",
		[ENDING_NETWORK] = "the network",    [ENDING_INTERRUPT] = "an interrupt",
		[ENDING_NEVER_WOKEN] = "no one yet", [ENDING_WAKER_UNKNOWN] = "someone unknown",
	};
	return words[ending_of_label(name)] ?: name;
}

bool words_add_shares(struct buf *out, const struct interner *texts, const struct shares *shares,
		      uint64_t whole_ns)
{
	size_t told = 0;
	vec_foreach (portion, &shares->portions) {
		if (told == MOST_SHARES || portion->ns < whole_ns / LEAST_SHARE)
			break;
		if (portion->id)
			buf_printf(out, "%s%s %s", told++ ? ", " : "",
				   plain(interned_string(texts, portion->id)),
				   screen_percent((double)portion->ns, (double)whole_ns).text);
	}
	return told;
}

bool words_add_objects(struct buf *out, const struct causes *causes, const struct shares *objects,
		       uint64_t whole_ns)
{
	uint64_t ns = 0;
	size_t count = 0;
	vec_foreach (portion, &objects->portions) {
		ns += portion->id ? portion->ns : 0;
		count += portion->id != 0;
	}
	if (!count || ns < whole_ns / LEAST_SHARE)
		return false;
	buf_add_string(out, causes_text(causes, shares_top_known(objects).id));
	if (count > 1)
		buf_printf(out, " and %zu more", count - 1);
	return true;
}

/* The functions that a cause's samples were in, by texts of `names`. Returns the time sampled. */
static uint64_t rank_functions(struct shares *functions, struct interner *names,
			       const struct stacks *stacks, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	uint64_t sampled_ns = 0;
	vec_foreach (portion, &cause->stacks.portions) {
		sampled_ns += portion->id ? portion->ns : 0;
		text.size = 0;
		place_add_sampled(&text, stacks, portion->id);
		shares_add(functions, intern_string(names, buf_string(&text)), portion->ns);
	}
	shares_rank(functions);
	/* A stray sample says nothing of the rest. */
	return sampled_ns < cause->ns / 4 ? cause->ns : sampled_ns;
}

void words_add_detail(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	CLEANUP(buf_deinit) struct buf text = { 0 };
	if (cause->ending == ENDING_RUNNING) {
		CLEANUP(interner_deinit) struct interner names = { 0 };
		CLEANUP(shares_deinit) struct shares functions = { 0 };
		uint64_t ns = rank_functions(&functions, &names, causes->stacks, cause);
		if (names.items.items && words_add_shares(&text, &names, &functions, ns))
			buf_printf(out, "in %s", buf_string(&text));
	} else if (cause->ending == ENDING_RUNNABLE) {
		if (words_add_shares(&text, &causes->texts, &cause->holders, cause->ns))
			buf_printf(out, "last on that CPU: %s", buf_string(&text));
	} else if (words_add_objects(&text, causes, &cause->objects, cause->ns)) {
		buf_printf(out, "on %s", buf_string(&text));
	}
}

/* The cause's doing, with the function or the other thread that explains most of it. */
static void add_doing(struct buf *out, const struct causes *causes, const struct cause *cause)
{
	buf_add_string(out, cause->gist);
	if (cause->ending == ENDING_RUNNABLE &&
	    shares_top_known(&cause->holders).ns > cause->ns / 2)
		buf_printf(out, " that %s had",
			   causes_text(causes, shares_top_known(&cause->holders).id));
	if (cause->ending != ENDING_RUNNING)
		return;
	CLEANUP(interner_deinit) struct interner names = { 0 };
	CLEANUP(shares_deinit) struct shares functions = { 0 };
	uint64_t ns = rank_functions(&functions, &names, causes->stacks, cause);
	if (!names.items.items)
		return;
	const char *function = interned_string(&names, shares_top_known(&functions).id);
	if (shares_top_known(&functions).ns > ns / 2 && !text_starts_with(function, "unnamed "))
		buf_printf(out, ", mostly in %s", function);
}

static uint64_t portion_of(const struct shares *shares, uint32_t id)
{
	vec_foreach (portion, &shares->portions)
		if (portion->id == id)
			return portion->ns;
	return 0;
}

/* The wait that the largest cause explains most of. */
static const struct wait *main_wait(const struct explanation *explanation, uint64_t *ns)
{
	const struct wait *best = NULL;
	*ns = 0;
	vec_foreach (wait, &explanation->waits) {
		uint64_t part_ns = portion_of(&wait->ends, explanation->causes.ranked.items[0]->id);
		if (part_ns > *ns) {
			best = wait;
			*ns = part_ns;
		}
	}
	return best;
}

static bool is_among(const struct explanation *explanation, const struct shares *names,
		     const char *name)
{
	uint32_t id;
	return intern_find(&explanation->causes.texts, name, strlen(name), &id) &&
	       portion_of(names, id);
}

/* "client waited for data from server, which" */
static void add_waiter(struct buf *out, const struct explanation *explanation,
		       const struct wait *wait, const char *subject)
{
	enum wait_class class = wait->place.class;
	bool direct = is_among(explanation, &wait->wakers, subject);
	words_add_waiters(out, explanation, wait);
	if (direct && (class == WAIT_PIPE_READ || class == WAIT_SOCKET_READ || class == WAIT_POLL))
		buf_add_string(out, " waited for data from ");
	else
		buf_printf(out, " waited for %s, %s ", words_wait_label(wait),
			   direct && class == WAIT_LOCK ? "held by" : "behind");
	if (wait->threads.portions.count == 1 && is_among(explanation, &wait->threads, subject))
		buf_printf(out, "another %s that", subject);
	else
		buf_printf(out, "%s, which", subject);
}

static struct short_text share_of(const struct causes *causes, const struct cause *cause)
{
	return screen_percent((double)cause->ns, (double)causes->total_ns);
}

/* Ends the sentence on the largest cause with those that come near it, behind the same wait. */
static void add_runners_up(struct buf *out, const struct causes *causes, const struct wait *wait)
{
	const struct cause *first = causes->ranked.items[0];
	for (size_t i = 1; i < causes->ranked.count && i < MOST_SHARES; i++) {
		const struct cause *cause = causes->ranked.items[i];
		if (cause->ns < causes->total_ns / 10 || cause->ns < first->ns / 4)
			break;
		if (cause->subject != first->subject ||
		    (wait && !portion_of(&wait->ends, cause->id)))
			continue;
		buf_add_string(out, ", or ");
		add_doing(out, causes, cause);
		buf_printf(out, " (%s)", share_of(causes, cause).text);
	}
	buf_add_char(out, '.');
}

static void add_waits_summary(struct buf *out, const struct explanation *explanation)
{
	const struct causes *causes = &explanation->causes;
	const struct cause *cause = causes->ranked.items[0];
	uint64_t ns;
	const struct wait *wait = main_wait(explanation, &ns);
	if (wait && portion_of(&wait->handed_ends, cause->id) > ns / 2)
		add_waiter(out, explanation, wait, cause->subject);
	else
		buf_add_string(out, cause->subject);
	buf_add_string(out, " was ");
	add_doing(out, causes, cause);
	buf_printf(out, " (%s of all waiting)", share_of(causes, cause).text);
	add_runners_up(out, causes, wait);
}

static void add_deadlock_summary(struct buf *out, const struct explanation *explanation)
{
	const struct deadlock *deadlock = &explanation->deadlocks.items[0];
	if (deadlock->threads.count == 1)
		buf_add_string(out, "Deadlock: a thread waits for a mutex that it holds itself");
	else
		buf_printf(out, "Deadlock: %zu threads wait for each other's mutexes",
			   deadlock->threads.count);
	buf_printf(out, ", and did for %s.",
		   text_duration(deadlock->end_ns - deadlock->start_ns).text);
	if (explanation->deadlocks.count > 1)
		buf_printf(out, " There are %zu such cycles.", explanation->deadlocks.count);
}

/* Whether the threads spent so much longer on a CPU than waiting that this is the answer. */
static bool is_busy(const struct explanation *explanation)
{
	return !explanation->of_command &&
	       explanation->running_ns / 2 > explanation->causes.total_ns &&
	       explanation->running_ns > (explanation->to_ns - explanation->from_ns) / 4;
}

bool words_is_quiet(const struct explanation *explanation)
{
	return explanation->idle_ns && !explanation->deadlocks.count && !is_busy(explanation) &&
	       explanation->causes.total_ns < (explanation->to_ns - explanation->from_ns) / 1000 &&
	       !filter_is_set(explanation->selection.filter);
}

void words_add_summary(struct buf *out, const struct explanation *explanation)
{
	const struct causes *causes = &explanation->causes;
	struct short_text length = text_duration(explanation->to_ns - explanation->from_ns);
	struct portion busiest = shares_top(&explanation->running_threads);
	if (explanation->deadlocks.count) {
		add_deadlock_summary(out, explanation);
	} else if (is_busy(explanation)) {
		buf_printf(out, "The time went on the CPU, not on waiting: %s ran for %s in %s.",
			   explanation_text(explanation, busiest.id),
			   text_duration(busiest.ns).text, length.text);
	} else if (words_is_quiet(explanation) || (explanation->idle_ns && !causes->ranked.count)) {
		buf_add_string(out,
			       "The threads look idle: they wait for work. If the program hangs "
			       "instead, the idle places are where it is stuck.");
	} else if (!causes->ranked.count) {
		buf_add_string(out, filter_is_set(explanation->selection.filter)
					    ? "No wait passes the filters."
					    : "No thread waited in this trace.");
	} else if (explanation->of_command) {
		const struct cause *cause = causes->ranked.items[0];
		buf_printf(out, "%s was ", cause->subject);
		add_doing(out, causes, cause);
		buf_printf(out, " (%s of the command's %s)", share_of(causes, cause).text,
			   length.text);
		add_runners_up(out, causes, NULL);
	} else {
		add_waits_summary(out, explanation);
	}
}

static void add_option(struct buf *out, const char *option, const char *value)
{
	if (!value)
		return;
	buf_printf(out, " %s ", option);
	text_add_shell(out, value);
}

static void add_focus(struct buf *out, const struct explanation *explanation)
{
	const struct cause *cause = explanation->causes.ranked.items[0];
	const struct trace *trace = explanation->trace;
	uint64_t ns;
	const struct wait *wait = main_wait(explanation, &ns);
	if (!wait) {
		/* Only target threads have lines of their own. */
		buf_add_string(out, " --view wall");
		vec_foreach (thread, &trace->threads)
			if (thread->role == ROLE_TARGET &&
			    strcmp(explanation_name(explanation, thread->name), cause->subject) ==
				    0) {
				add_option(out, "--thread", cause->subject);
				return;
			}
		return;
	}
	if (wait->for_cpu)
		buf_add_string(out, " --view runq");
	if (wait->threads.portions.count == 1)
		add_option(out, "--thread",
			   explanation_text(explanation, shares_top(&wait->threads).id));
	add_option(out, "--match", place_match(&wait->place));
}

void words_add_command(struct buf *out, const struct explanation *explanation)
{
	const char *path = explanation->options.path ?: explanation->trace->input_name;
	const struct filter *filter = explanation->selection.filter;
	buf_add_string(out,
		       path[0] == '-' && path[1] ? "wakechain report ./" : "wakechain report ");
	text_add_shell(out, path);
	if (is_busy(explanation))
		buf_add_string(out, " --view cpu");
	else if (explanation->causes.ranked.count && !explanation->deadlocks.count &&
		 !words_is_quiet(explanation))
		add_focus(out, explanation);
	if (filter->has_from)
		buf_printf(out, " --from %.9g", (double)filter->from_ns / NS_PER_S);
	if (filter->has_to)
		buf_printf(out, " --to %.9g", (double)filter->to_ns / NS_PER_S);
	if (explanation->options.keep_idle || words_is_quiet(explanation))
		buf_add_string(out, " --keep-idle");
	buf_add_string(out, " -o closer.html");
}
