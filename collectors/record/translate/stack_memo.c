#include "collectors/record/translate/stack_memo.h"

#include <string.h>

enum {
	CHEAP_GAP_SIZE = 2048, /* Reading across such a gap costs less than another read. */
	SMALLEST_GAP_SIZE = 64,
	WORD = 8
};

static size_t count_runs(const struct unwind_result *result, uint64_t gap_size)
{
	size_t runs = 1;
	for (size_t i = 1; i < result->slot_count; i++)
		runs += result->slots[i].address - result->slots[i - 1].address > gap_size;
	return runs;
}

static void add_slot(struct record_memo *memo, uint64_t *hash, size_t word, uint64_t value)
{
	memo->slots[memo->slot_count++] = word;
	*hash = record_mix(*hash + word, value);
}

static bool plan_runs(const struct record_user_state *user, const struct unwind_result *result,
		      uint64_t gap_size, struct record_memo *memo)
{
	size_t registers = __builtin_popcount(result->used_registers);
	if (!result->slots_complete || result->slot_count + registers > RECORD_MEMO_SLOTS)
		return false;
	*memo = (struct record_memo){ .needs_registers = registers > 0 };
	uint64_t hash = user->site;
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		if (result->used_registers >> i & 1)
			add_slot(memo, &hash, i, user->registers[i]);

	while (count_runs(result, gap_size) > RECORD_MEMO_RUNS)
		gap_size += gap_size / 2;
	size_t run_word = RECORD_REGISTERS, word = run_word - 1;
	for (size_t i = 0; i < result->slot_count; i++) {
		const struct unwind_slot *slot = &result->slots[i];
		uint64_t offset = slot->address - user->sp;
		if (offset > UINT32_MAX || offset % WORD)
			return false;
		if (!i || slot->address - slot[-1].address > gap_size) {
			memo->runs[memo->run_count++].offset = offset;
			run_word = word + 1;
		}
		uint32_t in_run = offset - memo->runs[memo->run_count - 1].offset;
		memo->runs[memo->run_count - 1].size = in_run + WORD;
		word = run_word + in_run / WORD;
		if (word >= RECORD_MEMO_WORDS)
			return false;
		add_slot(memo, &hash, word, slot->value);
	}
	memo->key = record_key(hash);
	return true;
}

/* If reading across the cheap gaps makes the memo too large, it may fit with shorter runs. */
bool stack_memo_plan(const struct record_user_state *user, const struct unwind_result *result,
		     struct record_memo *memo)
{
	return plan_runs(user, result, CHEAP_GAP_SIZE, memo) ||
	       plan_runs(user, result, SMALLEST_GAP_SIZE, memo);
}

uint64_t stack_memo_install(const struct stack_memo_table *table, uint64_t site,
			    const struct record_memo *memo)
{
	uint32_t index = record_memo_set_of(site), way = 0;
	struct record_memo_set *set = &table->sets[index];
	while (way < RECORD_MEMO_WAYS && set->tags[way])
		way++;
	if (way == RECORD_MEMO_WAYS)
		way = (memo->key >> 8) % RECORD_MEMO_WAYS;
	struct record_memo *place = &table->memos[index * RECORD_MEMO_WAYS + way];
	uint64_t evicted = set->tags[way] ? place->key : 0;
	*place = *memo;
	__atomic_store_n(&set->tags[way], record_memo_tag_of(site), __ATOMIC_RELEASE);
	return evicted;
}

bool stack_memo_remove(const struct stack_memo_table *table, uint64_t site, uint64_t key)
{
	uint32_t index = record_memo_set_of(site);
	for (uint32_t way = 0; way < RECORD_MEMO_WAYS; way++) {
		if (table->sets[index].tags[way] &&
		    table->memos[index * RECORD_MEMO_WAYS + way].key == key) {
			table->sets[index].tags[way] = 0;
			return true;
		}
	}
	return false;
}
