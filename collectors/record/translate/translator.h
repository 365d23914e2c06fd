/*
 * Turns the channel's messages into records, on a thread of its own that has given up every
 * capability: all that parses a traced program's files and stacks runs there.
 */
#pragma once

#include "collectors/record/handoff/channel.h"
#include "collectors/record/translate/catalog.h"
#include "collectors/record/translate/stack_memo.h"
#include "symbolize/kallsyms.h"

struct translator;

/* All of it is borrowed until the translator is finished. */
struct translator_setup {
	struct channel *channel;
	struct catalog *catalog;
	const struct kallsyms *kallsyms;
	struct memo_table memos;
	__u64 *epoch;
	uint64_t start_ns;
	uint32_t command_pid;
	bool sink_reads_files;
};

struct translator *translator_start(const struct translator_setup *setup, struct error *err);
/* Waits until the closed channel is empty, gives the totals, and frees the translator. */
void translator_finish(struct translator *translator, struct capture_end *totals);
