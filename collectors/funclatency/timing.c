#include "collectors/funclatency/timing.h"

#include "collectors/funclatency/code/exits.h"

/* Both of these return how many entries they failed on. */
static size_t add_starts(struct machine_code *code, const address_list *entries, site_list *sites,
			 struct error *err)
{
	size_t failed = 0;
	vec_foreach (entry, entries)
		failed += exits_find_start(code, *entry, sites, err) != 0;
	return failed;
}

/*
 * Most of an ifunc's implementations are never run. One whose exits cannot be found still gets its
 * start, so that if it is the one in use, its calls count as not timed.
 */
static size_t add_exits(struct machine_code *code, const address_list *entries, site_list *sites,
			struct error *err)
{
	size_t failed = 0;
	struct error ignored;
	vec_foreach (entry, entries) {
		if (exits_find(code, *entry, sites, err)) {
			exits_find_start(code, *entry, sites, &ignored);
			failed++;
		}
	}
	return failed;
}

static int choose(struct machine_code *code, const struct return_policy *policy,
		  const struct timing_request *request, struct function *function,
		  struct error *err)
{
	const address_list *entries = &request->entries;
	enum return_use use = request->uses_return_address ? RETURNS_NEVER : policy->use;
	if (use != RETURNS_FIRST || exits_jump_to_start(code, entries)) {
		struct error why;
		size_t failed = add_exits(code, entries, &function->sites, &why);
		bool some_timed = failed < entries->count;
		function->by_exits = !failed || (some_timed && use == RETURNS_NEVER);
		if (function->by_exits)
			return 0;
		if (use == RETURNS_NEVER)
			return error_set(
				err,
				"%s, so its exits cannot be probed.\n  A return probe is not safe: %s.",
				why.message,
				request->uses_return_address
					? "the function uses its return address"
					: policy->objection);
		function->sites.count = 0;
	}
	return add_starts(code, entries, &function->sites, err) < entries->count ? 0 : -1;
}

int timing_choose(struct machine_code *code, const struct return_policy *policy,
		  const struct timing_request *request, struct function *function,
		  struct error *err)
{
	int status = choose(code, policy, request, function, err);
	sites_merge(&function->sites);
	return status;
}
