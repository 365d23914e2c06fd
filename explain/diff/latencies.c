#include "explain/diff/latencies.h"

#include "base/alloc.h"

enum {
	MOST_CAUSES = 64 /* of each run */
};

static bool has_same_address(const struct explanation *a, const struct service_findings *x,
			     const struct explanation *b, const struct service_findings *y)
{
	const struct trace_object *first = &a->trace->objects.items[x->service->object],
				  *second = &b->trace->objects.items[y->service->object];
	return first->socket.port == second->socket.port && strcmp(first->path, second->path) == 0;
}

static void add_causes(struct service_change *change, const struct band *band, bool is_after)
{
	const struct causes *causes = &band->explanation->causes;
	for (size_t i = 0; i < causes->ranked.count && i < MOST_CAUSES; i++) {
		const struct cause *cause = causes->ranked.items[i];
		size_t at = 0;
		while (at < change->ranked.count &&
		       !causes_are_alike(change->ranked.items[at].cause, cause))
			at++;
		struct latency_change *found = vec_slot(&change->ranked, at);
		uint64_t ns = band_mean_ns(band, cause->ns);
		if (!found->cause || (ns > found->before_ns && !found->after_ns)) {
			found->causes = causes;
			found->cause = cause;
		}
		*(is_after ? &found->after_ns : &found->before_ns) += ns;
	}
}

static uint64_t size_of(const struct latency_change *change)
{
	return change->after_ns > change->before_ns ? change->after_ns - change->before_ns
						    : change->before_ns - change->after_ns;
}

static int largest_first(const void *left, const void *right)
{
	const struct latency_change *a = left, *b = right;
	return COMPARE(size_of(b), size_of(a)) ?: COMPARE(a->cause->id, b->cause->id);
}

static bool is_free(const service_change_vec *changes, const struct service_findings *found)
{
	vec_foreach (change, changes)
		if (change->before == found || change->after == found)
			return false;
	return found->bands[BAND_ALL].explanation;
}

static int by_rank_after(const void *left, const void *right)
{
	return COMPARE(((const struct service_change *)left)->after,
		       ((const struct service_change *)right)->after);
}

service_change_vec latencies_compare(const struct diff_input *before,
				     const struct diff_input *after)
{
	service_change_vec changes = { 0 };
	for (int by_program = 0; before->explanation && after->explanation && by_program < 2;
	     by_program++) {
		vec_foreach (new, &after->explanation->requests.services) {
			vec_foreach (old, &before->explanation->requests.services) {
				bool matches = by_program
						       ? old->program && new->program &&strcmp(
										 old->program,
										 new->program) == 0
						       : has_same_address(before->explanation, old,
									  after->explanation, new);
				if (matches && is_free(&changes, old) && is_free(&changes, new))
					vec_push(&changes, (struct service_change){ .before = old,
										    .after = new });
			}
		}
	}
	vec_sort(&changes, by_rank_after);
	vec_foreach (change, &changes) {
		add_causes(change, &change->before->bands[BAND_ALL], false);
		add_causes(change, &change->after->bands[BAND_ALL], true);
		vec_sort(&change->ranked, largest_first);
	}
	return changes;
}

void latencies_deinit(service_change_vec *changes)
{
	vec_foreach (change, changes)
		vec_deinit(&change->ranked);
	vec_deinit(changes);
}
