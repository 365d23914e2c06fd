/* Pictures of folded lines, where filters and --brief have only the text to go by. */
#include "base/alloc.h"
#include "base/text.h"
#include "collapse/brief.h"
#include "explain/rules/idle.h"
#include "report/picture/page.h"
#include "report/picture/picture.h"
#include "report/picture/svg.h"
#include "report/views.h"

/* Only in wake chains is it known what is idle or plumbing: a CPU profile may be all about it. */
enum treatment {
	AS_THEY_ARE,
	AS_FULL_CHAINS,
	AS_BRIEF_CHAINS,
};

struct rewriter {
	struct profile *out;
	VEC(uint32_t) line;
	VEC(struct frame) stack; /* the frames of the part being read */
};

static bool is_separator(const char *frame)
{
	return !strcmp(frame, "--");
}

static bool passes(const struct profile *profile, struct profile_line line,
		   const struct filter *filter)
{
	bool thread = !filter->threads.count, match = !filter->matches.count;
	vec_foreach (name, &filter->threads)
		thread |= !strcmp(*name, profile_frame(profile, line.frames[0]));
	for (size_t i = 0; i < line.count && !match; i++) {
		const char *frame = profile_frame(profile, line.frames[i]);
		if (is_separator(frame))
			break;
		vec_foreach (text, &filter->matches)
			match |= strstr(frame, *text) != NULL;
	}
	return thread && match;
}

static void keep_text(struct rewriter *rewriter, const char *text)
{
	vec_push(&rewriter->line, intern_string(&rewriter->out->frames, text));
}

static void keep_frame(void *rewriter, struct frame frame)
{
	keep_text(rewriter, frame.text);
}

/* Of a wake, only the waker stays. */
static void end_brief_part(struct rewriter *rewriter, bool is_wake)
{
	if (!is_wake)
		brief_frames(rewriter->stack.items, rewriter->stack.count, keep_frame, rewriter);
	else if (rewriter->stack.count)
		keep_frame(rewriter, *vec_last(&rewriter->stack));
	rewriter->stack.count = 0;
}

static void keep_brief_line(struct rewriter *rewriter, const struct profile *profile,
			    struct profile_line line)
{
	bool is_wake = false;
	keep_text(rewriter, profile_frame(profile, line.frames[0]));
	for (size_t i = 1; i < line.count; i++) {
		const char *text = profile_frame(profile, line.frames[i]);
		if (is_separator(text)) {
			end_brief_part(rewriter, is_wake);
			keep_text(rewriter, text);
			is_wake = !is_wake;
		} else {
			vec_push(&rewriter->stack,
				 (struct frame){ text, "",
						 brief_is_unnamed(text) ? FRAME_UNNAMED : 0 });
		}
	}
	end_brief_part(rewriter, is_wake);
}

static bool is_idle(const struct profile *profile, struct profile_line line)
{
	AUTO_FREE const char **frames = xreallocarray(NULL, line.count, sizeof(*frames));
	for (size_t i = 0; i < line.count; i++)
		frames[i] = profile_frame(profile, line.frames[i]);
	return idle_has_line(frames, line.count);
}

/* With the same ids for its frames, a line that stays whole needs no lookups. */
static void copy_frames(struct profile *out, const struct profile *profile)
{
	for (uint32_t frame = 1; frame < interner_count(&profile->frames); frame++)
		intern_string(&out->frames, profile_frame(profile, frame));
}

static void rewrite(struct picture_lines *out, const struct profile *profile,
		    const struct filter *filter, enum treatment treatment)
{
	struct rewriter rewriter = { 0 };
	copy_frames(&out->busy, profile);
	if (treatment != AS_THEY_ARE)
		copy_frames(&out->idle, profile);
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		if (!passes(profile, line, filter))
			continue;
		rewriter.out = treatment != AS_THEY_ARE && is_idle(profile, line) ? &out->idle
										  : &out->busy;
		if (treatment == AS_BRIEF_CHAINS) {
			rewriter.line.count = 0;
			keep_brief_line(&rewriter, profile, line);
			line.frames = rewriter.line.items;
			line.count = rewriter.line.count;
		}
		profile_add(rewriter.out, line.frames, line.count, line.value);
	}
	vec_deinit(&rewriter.line);
	vec_deinit(&rewriter.stack);
}

bool picture_of_folded(struct buf *out, const struct profile *profile, const char *name,
		       const struct picture_options *options)
{

	enum role role = painter_guess_stack_role(profile);
	bool has_chains = role != ROLE_PLAIN;
	const char *about = has_chains ? view_infos[VIEW_CHAIN].about
				       : "Width is the sum of the lines' values. Each box is "
					 "called by the one above it.";
	const struct filter *filter = options->chain.filter;
	bool starts_full = options->svg && !options->chain.brief;
	CLEANUP(picture_lines_deinit) struct picture_lines first = { 0 };
	rewrite(&first, profile, filter,
		!has_chains   ? AS_THEY_ARE
		: starts_full ? AS_FULL_CHAINS
			      : AS_BRIEF_CHAINS);
	if (options->svg) {
		svg_add_flame_graph(out, &first,
				    &(struct svg_options){ name, about, options->explain.keep_idle,
							   role, options->unit_ns });
		return picture_lines_any(&first);
	}

	CLEANUP(picture_lines_deinit) struct picture_lines full = { 0 };
	if (has_chains)
		rewrite(&full, profile, filter, AS_FULL_CHAINS);
	CLEANUP(page_deinit) struct page page = { 0 };
	page_add_view(&page, &(struct page_view){ "folded", "Folded lines", about, role, &first,
						  has_chains ? &full : NULL });
	AUTO_FREE char *subtitle =
		xasprintf("Distinct stacks: %s.%s", text_count(profile_line_count(profile)).text,
			  options->unit_ns ? "" : " Values are in the file's own unit.");
	page_add_html(out, &page,
		      &(struct page_heading){ .title = name,
					      .subtitle = subtitle,
					      .unit_ns = options->unit_ns,
					      .start_view = "folded",
					      .start_full = !options->chain.brief,
					      .start_idle = options->explain.keep_idle });
	return picture_lines_any(&first);
}
