#include "explain/render/closer_command.h"

#include "base/clock.h"
#include "base/text.h"
#include "explain/render/filter_text.h"

/* Returns text that every stack of the site has in a frame, or NULL. */
static const char *text_to_match(const struct wait_site *site)
{
	if (site->landmark || site->path.callers[0])
		return site->landmark ?: site->path.callers[0];
	return site->path.call == page_fault_call ? NULL : site->path.call;
}

static void focus_on_wait(struct buf *out, const struct causes *causes, const struct wait *wait)
{
	if (wait->for_cpu)
		buf_add_string(out, " --view runq");
	if (wait->threads.portions.count == 1)
		filter_text_add_option(
			out, "--thread",
			share_ids_actor(&causes->ids, shares_top(&wait->threads).id).thread);
	filter_text_add_option(out, "--match", text_to_match(&wait->site));
}

static void focus_on_thread(struct buf *out, const struct explanation *explanation,
			    const char *name)
{
	buf_add_string(out, " --view wall");
	/* Only target threads have lines of their own, so --thread would find none for another. */
	vec_foreach (thread, &explanation->trace->threads) {
		if (thread->role == ROLE_TARGET &&
		    strcmp(explanation_name(explanation, thread->name), name) == 0) {
			filter_text_add_option(out, "--thread", name);
			return;
		}
	}
}

static void focus_on_requests(struct buf *out, const struct request_findings *requests,
			      const struct filter *filter)
{
	const struct band *band = requests->told;
	uint64_t ms = (band == &requests->leader->bands[BAND_SLOW] ? requests->leader->slow_ns
								   : band->longest->ns / 2) /
		      NS_PER_MS;
	buf_add_string(out, " --view request");
	if (band != &requests->leader->bands[BAND_TYPICAL] && ms && !filter->slower_than_ns)
		buf_printf(out, " --slower-than %ums", (unsigned)ms);
}

void closer_command_add(struct buf *out, const struct explanation *explanation)
{
	const struct answer *answer = &explanation->answer;
	const char *path = explanation->options.path ?: explanation->trace->input_name;
	const struct filter *filter = explanation->selection.filter;
	buf_add_string(out,
		       path[0] == '-' && path[1] ? "wakechain report ./" : "wakechain report ");
	text_add_shell(out, path);
	const struct request_findings *requests = &explanation->requests;
	if (requests->told)
		focus_on_requests(out, requests, filter);
	else if (answer->kind == ANSWER_BUSY)
		buf_add_string(out, " --view cpu");
	else if (answer->focus && !filter->threads.count && !filter->matches.count)
		focus_on_wait(out, &explanation->causes, answer->focus);
	else if (explanation->of_command)
		focus_on_thread(out, explanation, cause_subject(answer->parts[0].cause));
	filter_text_add_names(out, filter);
	filter_text_add_bounds(out, filter);
	if (explanation->options.keep_idle || (answer->kind == ANSWER_QUIET && !requests->told))
		buf_add_string(out, " --keep-idle");
	buf_add_string(out, " -o closer.html");
}
