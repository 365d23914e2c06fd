/* Chooses among the findings of an explanation. docs/answers.md states the rule. */
#pragma once

#include "explain/analysis/explanation.h"

/* The result points into the explanation. */
struct answer answer_choose(struct explanation *explanation);
/* The answer that tells this cause, for an explanation of a band of requests. */
struct answer answer_of_cause(struct explanation *explanation, const struct cause *cause);
