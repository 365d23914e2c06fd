/* Writes the table by which BPF recognises user stacks that have been unwound before. */
#pragma once

#include "bpf/record.h"
#include "unwind/unwind.h"

/* The BPF maps memo_sets and memos, mapped into memory. */
struct memo_table {
	struct record_memo_set *sets;
	struct record_memo *memos;
};

/* Works out how BPF would recognise this stack. False if it is too large or too odd for that. */
bool stack_memo_plan(const struct record_user_state *user, const struct unwind_result *result,
		     struct record_memo *memo);

/* Returns the key of the memo that had to make room, or 0. */
uint64_t stack_memo_install(const struct memo_table *table, uint64_t site,
			    const struct record_memo *memo);
/* Returns whether it was there. */
bool stack_memo_remove(const struct memo_table *table, uint64_t site, uint64_t key);
