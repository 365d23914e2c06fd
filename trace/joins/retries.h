/*
 * Joins sleeps that a timeout or a signal ended to the sleep that tried again.
 * docs/folded-format.md has the rule.
 */
#pragma once

#include "trace/joins/joiner.h"

void retries_join(struct joiner *joiner);
