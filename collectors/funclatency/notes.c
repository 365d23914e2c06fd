#include "collectors/funclatency/notes.h"

#include "base/program.h"
#include "base/text.h"
#include "collectors/common/features.h"

#define STRIPPED                                                                                   \
	"%s is stripped, so only the functions that it exports can match: install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS"
#define NO_MATCH "0 functions matched by \"%s\". Exiting.\n  "

int notes_explain_no_match(const struct functions *functions, const char *pattern_text,
			   struct error *err)
{
	if (functions->left_out)
		return error_set(err, "%s", functions->left_out);
	if (functions->stripped)
		return error_set(err, NO_MATCH STRIPPED, pattern_text, functions->path);
	return error_set(err,
			 NO_MATCH
			 "An inlined function has no symbol. Try a wildcard, or look in %s%s%s.",
			 pattern_text, functions->path ? "`nm -C " : "/proc/kallsyms",
			 functions->path ?: "", functions->path ? "`" : "");
}

void notes_on_matches(const struct functions *functions, const struct pattern *pattern,
		      const struct probes *probes)
{
	size_t refused = functions->list.count - probes->total;
	struct error hidden;
	if (!functions->path && feature_check_kernel_addresses(&hidden))
		program_note("functions that share a name cannot be told apart: %s",
			     hidden.message);
	if (functions->stripped && !pattern_is_name(pattern))
		program_note(STRIPPED, functions->path);
	if (refused)
		program_note("left out %zu of the matches: the kernel refuses to probe them",
			     refused);
	if (functions->left_out)
		program_note("left out %zu of the matches; for one, %s", functions->left_out_count,
			     functions->left_out);
	if (functions->has_ifunc)
		program_note(
			"timing whichever implementation the ifunc picks, also when it is called by another name");
	if (functions->may_throw)
		program_note("a call that an exception or a panic leaves will not be timed");
}

void notes_on_probes(const struct probes *probes, const struct return_policy *policy, bool verbose)
{
	size_t by_returns = probes->total - probes->by_exits;
	if (by_returns && policy->risky)
		program_note(
			"--unsafe-returns: an exception or a panic that passes through %s will end its process",
			probes->total == 1 ? "the function" : "a function with a return probe");
	if (by_returns && policy->misses_children)
		program_note(
			"before Linux 6.13, return probes time only the command's own process and not its children");
	for (enum probe_kind kind = 0; verbose && kind < PROBE_KINDS; kind++)
		if (probes->counts[kind])
			program_note("%zu by %s", probes->counts[kind], probe_kind_name(kind));
	if (verbose)
		program_note("%zu with a return probe, %zu with probes on their exits", by_returns,
			     probes->by_exits);
}

void notes_on_calls(const struct probes *probes, uint64_t timed, uint64_t not_timed)
{
	if (not_timed)
		program_note(
			"%s of %s calls were not timed: they had not returned, were left by an exception or a longjmp, or %s",
			text_count(not_timed).text, text_count(timed + not_timed).text,
			probes->by_exits == probes->total
				? "ended in code that has no probes"
				: "the kernel dropped their return probes (deep nesting, many threads at once)");
	else if (!timed)
		program_note("the target made no such call while it was traced");
	uint64_t skipped = probes_skipped_entries(probes);
	if (skipped)
		program_note(
			"up to %s more calls were not seen: the kernel skips a probe while that CPU is still in it",
			text_count(skipped).text);
}
