#include "explain/analysis/shares.h"

void shares_add(struct shares *shares, uint32_t id, uint64_t ns)
{
	struct map_entry *position = map_slot(&shares->positions, id);
	if (!position->value) {
		vec_push(&shares->portions, (struct portion){ id, 0 });
		position->value = shares->portions.count;
	}
	shares->portions.items[position->value - 1].ns += ns;
}

static int largest_first(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->id, b->id);
}

void shares_rank(struct shares *shares)
{
	vec_sort(&shares->portions, largest_first);
	map_deinit(&shares->positions);
}

void shares_deinit(struct shares *shares)
{
	vec_deinit(&shares->portions);
	map_deinit(&shares->positions);
}

struct portion shares_top_known(const struct shares *shares)
{
	vec_foreach (portion, &shares->portions)
		if (portion->id)
			return *portion;
	return (struct portion){ 0 };
}

uint64_t shares_ns_of(const struct shares *shares, uint32_t id)
{
	vec_foreach (portion, &shares->portions)
		if (portion->id == id)
			return portion->ns;
	return 0;
}
