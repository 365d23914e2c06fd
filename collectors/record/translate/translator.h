/*
 * The translator turns the drain's messages into the records of a capture. It unwinds stacks, and
 * gives ids to threads, frames and objects. That means parsing the traced program's files and
 * stacks, so it runs on a thread of its own that has given up its capabilities.
 */
#pragma once

#include "collectors/record/translate/translator_setup.h"

struct translator;

/* Fails if the thread cannot start, or cannot give up its capabilities. */
struct translator *translator_start(const struct translator_setup *setup, struct error *err);
/* Call this after closing the channel. It waits for the last message, and frees the translator. */
void translator_finish(struct translator *translator, struct capture_end *totals);
