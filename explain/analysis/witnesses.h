/* Takes the witnesses of an explanation, and asks them who played which part. */
#pragma once

#include "explain/analysis/explanation.h"

/* Adds a witness of the threads in `chain`. Each but the last waits for the next. */
void witnesses_add(struct explanation *explanation, uint32_t wait, const struct cause *cause,
		   const appearance_vec *chain);
/* Follows the wakers from a thread's sleep, at one moment, and adds that chain as a witness. */
void witnesses_follow(struct explanation *explanation, uint32_t wait, struct appearance first);

/* The cause at the end of that chain, with no witness taken. */
const struct cause *witnesses_cause_at(struct explanation *explanation, struct appearance first);

/* Which witnesses to ask. A member that is 0 takes any. */
struct witness_choice {
	uint32_t wait;
	const struct cause *cause;
	uint32_t job;
};

struct way witnesses_way(struct explanation *explanation, struct witness_choice choice);
/* The threads that the witnesses' chains start with. */
struct party witnesses_waiters(const struct explanation *explanation, struct witness_choice choice);
/* Those that `other` names in the spans that the chains end with: who had the CPU, or the lock. */
struct party witnesses_holders(const struct explanation *explanation, struct witness_choice choice,
			       const char *name);
/* Gives each cause its `who` and its `processes`. */
void witnesses_name_causes(struct explanation *explanation);
