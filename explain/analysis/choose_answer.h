/* Chooses among the findings of an explanation. docs/answers.md states the rule. */
#pragma once

#include "explain/analysis/explanation.h"

/* The result points into the explanation. */
struct answer answer_choose(struct explanation *explanation);
