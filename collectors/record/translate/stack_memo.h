/*
 * A memo lets BPF recognise a user stack without sending its bytes. It lists the registers and the
 * stack words that decided the unwinding, and has a hash of their values as its key. Words that lie
 * close together are grouped into runs, since each read of user memory is costly for BPF.
 */
#pragma once

#include "bpf/record/record.h"
#include "unwind/unwind.h"

/* The BPF maps memo_sets and memos, mapped into memory. */
struct stack_memo_table {
	struct record_memo_set *sets;
	struct record_memo *memos;
};

/* Makes the memo for an unwound stack. Returns false if it needs too many or unaligned words. */
bool stack_memo_plan(const struct record_user_state *user, const struct unwind_result *result,
		     struct record_memo *memo);

/* Gives the memo to BPF. Returns the key of the memo that it has replaced, or 0. */
uint64_t stack_memo_install(const struct stack_memo_table *table, uint64_t site,
			    const struct record_memo *memo);
/* Takes a memo away from BPF, and returns whether it was there. */
bool stack_memo_remove(const struct stack_memo_table *table, uint64_t site, uint64_t key);
