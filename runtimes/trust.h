/*
 * A runtime frees code and puts other code at the same address. So what has been read about an
 * address is trusted only for a share of the time for which it has stayed the same.
 */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "base/clock.h"

#define SHORTEST_TRUST_NS NS_PER_MS
#define LONGEST_TRUST_NS (250 * NS_PER_MS)

enum {
	TRUSTED_ONE_IN = 16
};

/* All zeroes is one for which nothing has been read. */
struct trust {
	uint64_t hash, since_ns, until_ns;
};

/* `hash` stands for what has just been read. */
static inline void trust_renew(struct trust *trust, uint64_t hash, uint64_t now_ns)
{
	if (hash != trust->hash || now_ns < trust->since_ns)
		*trust = (struct trust){ hash, now_ns, 0 };
	trust->until_ns =
		now_ns + MIN(SHORTEST_TRUST_NS + (now_ns - trust->since_ns) / TRUSTED_ONE_IN,
			     LONGEST_TRUST_NS);
}
