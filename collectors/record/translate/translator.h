/*
 * Turns the channel's messages into records, on a thread of its own that has given up every
 * capability: all that parses a traced program's files and stacks runs there.
 */
#pragma once

#include "collectors/record/translate/translator_setup.h"

struct translator;

struct translator *translator_start(const struct translator_setup *setup, struct error *err);
/* Waits until the closed channel is empty, gives the totals, and frees the translator. */
void translator_finish(struct translator *translator, struct capture_end *totals);
