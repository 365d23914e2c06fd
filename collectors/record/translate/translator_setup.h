/* What the translator works with. It borrows all of this until it is finished. */
#pragma once

#include "collectors/record/handoff/channel.h"
#include "collectors/record/identify/inspector.h"
#include "collectors/record/translate/catalog.h"
#include "collectors/record/translate/stack_memo.h"
#include "symbolize/kallsyms.h"

struct translator_setup {
	struct channel *channel;
	struct catalog *catalog;
	struct inspector *inspector; /* Without one, processes are not identified. */
	const struct kallsyms *kallsyms;
	struct stack_memo_table memos;
	__u64 *epoch;    /* This is shared with BPF. See translate/bpf_keys.h. */
	__u32 *renewals; /* So is this. When it changes, BPF tells of each socket again. */
	uint64_t start_ns;
	uint32_t command_pid;
	bool sink_reads_files; /* The thread keeps the capability to read any file. */
};
