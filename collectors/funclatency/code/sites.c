#include "collectors/funclatency/code/sites.h"

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(((const struct site *)a)->address, ((const struct site *)b)->address);
}

void sites_merge(site_list *sites)
{
	vec_sort(sites, compare_sites);
	size_t kept = 0;
	vec_foreach (site, sites) {
		if (kept && sites->items[kept - 1].address == site->address)
			sites->items[kept - 1].roles |= site->roles;
		else
			sites->items[kept++] = *site;
	}
	sites->count = kept;
}
