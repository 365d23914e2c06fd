#include "collectors/watch/saver.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/program.h"
#include "collectors/common/live.h"

/* The requests, or the waits, that a save is for. */
struct stall_sum {
	uint64_t count, open, first_ns, longest_ns;
};

static struct stall_sum sum_stalls(const stall_vec *stalls, bool of_waits)
{
	struct stall_sum sum = { .first_ns = UINT64_MAX };
	vec_foreach (stall, stalls) {
		if (!!stall->tid != of_waits)
			continue;
		sum.count++;
		sum.open += stall->is_open;
		sum.first_ns = MIN(sum.first_ns, stall->start_ns);
		sum.longest_ns = MAX(sum.longest_ns, stall->end_ns - stall->start_ns);
	}
	return sum;
}

/* "3 requests of up to 310 ms from 14:02:11 on, 1 still open" */
static void add_reason(struct buf *out, struct stall_sum sum, const char *noun)
{
	if (!sum.count)
		return;
	bool many = sum.count > 1;
	buf_printf(out, "%s%s %s%s of %s%s %s %s%s", out->size ? "; " : "",
		   text_count(sum.count).text, noun, many ? "s" : "", many ? "up to " : "",
		   text_duration(sum.longest_ns).text, many ? "from" : "at",
		   live_time_of_day(sum.first_ns).text, many ? " on" : "");
	if (sum.open)
		buf_printf(out, ", %s%sstill open", many ? text_count(sum.open).text : "",
			   many ? " " : "");
}

/* The window may also hold stalls that an earlier save was for, so the text starts at the first new
 * one. */
static int explain_stalls(struct buf *out, const struct draft *draft, const char *path,
			  struct stall_sum sum, const char *option, uint64_t limit_ns,
			  struct error *err)
{
	if (!sum.count)
		return 0;
	AUTO_FREE char *limit = xasprintf("%s=%" PRIu64 "ns", option, limit_ns);
	AUTO_FREE char *from =
		xasprintf("--from=%" PRIu64 "ms", (sum.first_ns - draft->start_ns) / 1000000);
	buf_add_char(out, '\n');
	return draft_explain(draft, path, (const char *[]){ limit, from, NULL }, out, err);
}

static int explain(struct buf *out, const struct saver *saver, const struct draft *draft,
		   const char *path, const stall_vec *stalls, struct error *err)
{
	if (!stalls->count) {
		buf_add_char(out, '\n');
		return draft_explain(draft, path, (const char *[]){ NULL }, out, err);
	}
	return explain_stalls(out, draft, path, sum_stalls(stalls, false), "--slower-than",
			      saver->limits.request_ns, err)
		       ?: explain_stalls(out, draft, path, sum_stalls(stalls, true), "--min",
					 saver->limits.wait_ns, err);
}

void saver_save(const struct saver *saver, const struct draft *draft, const stall_vec *stalls,
		const char *reason)
{
	CLEANUP(buf_deinit) struct buf why = { 0 }, text = { 0 };
	add_reason(&why, sum_stalls(stalls, false), "request");
	add_reason(&why, sum_stalls(stalls, true), "wait");
	reason = why.size ? buf_string(&why) : reason;
	AUTO_FREE char *stem = saves_stem(&saver->saves, draft->end_ns),
		       *path = xasprintf("%s.data", stem);
	buf_printf(&text, "Saved for %s.\n", reason);

	/* The capture is worth more than its explanation, which can be had from it later. */
	struct error err;
	if (explain(&text, saver, draft, path, stalls, &err)) {
		program_note("%s, for %s", err.message, path);
		buf_printf(&text, "There is no explanation: %s.\n", err.message);
	}
	if (saves_add(&saver->saves, stem, draft->fd, &text, &err)) {
		program_note("cannot save for %s: %s", reason, err.message);
		return;
	}
	program_note("saved %s for %s", path, reason);
	hook_add(saver->hook, stem);
}
