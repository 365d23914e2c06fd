/* The parts of the recorder that need no kernel. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collectors/record/handoff/address_space.h"
#include "collectors/record/handoff/messages.h"
#include "collectors/record/translate/bpf_keys.h"
#include "collectors/record/translate/kernel_stacks.h"
#include "collectors/record/translate/stack_memo.h"
#include "tests/unit/test.h"

TEST(a_space_has_the_last_mapping_of_every_address)
{
	enum {
		ADDRESSES = 64
	};
	struct code_file files[3] = { { .serial = 1 }, { .serial = 2 }, { .serial = 3 } };
	struct mapping model[ADDRESSES] = { 0 };
	struct address_space *space = address_space_create();
	uint64_t seed = 7;
	for (int step = 0; step < 2000; step++) {
		struct mapping mapping = { .start = test_random(&seed, ADDRESSES - 8),
					   .file = &files[test_random(&seed, ARRAY_SIZE(files))] };
		mapping.end = mapping.start + 1 + test_random(&seed, 8);
		mapping.offset = mapping.start + test_random(&seed, 2);
		uint64_t layout = space->layout;
		bool changed = address_space_map(&space, &mapping);
		EXPECT_NUMBER(changed, space->layout != layout);
		for (uint64_t address = mapping.start; address < mapping.end; address++)
			model[address] = mapping;
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct mapping *found = address_space_find(space, address);
			REQUIRE((found ? found->file : NULL) == model[address].file);
			if (found)
				EXPECT_NUMBER(found->offset - found->start,
					      model[address].offset - model[address].start);
		}
	}
	address_space_release(space);
	EXPECT_NUMBER(files[0].mappings + files[1].mappings + files[2].mappings, 0);
}

enum {
	STACK_WORDS = 8192,
	SP = 0x7000
};

/* What the BPF program does with a memo. */
static uint64_t key_of_stack(const struct record_memo *memo, const struct record_user_state *user,
			     const uint64_t *stack)
{
	uint64_t words[RECORD_MEMO_WORDS], hash = user->site;
	memcpy(words, user->registers, sizeof(user->registers));
	size_t used = sizeof(user->registers);
	for (size_t i = 0; i < memo->run_count; i++) {
		REQUIRE(used + memo->runs[i].size <= sizeof(words));
		memcpy((char *)words + used, (const char *)stack + memo->runs[i].offset,
		       memo->runs[i].size);
		used += memo->runs[i].size;
	}
	for (size_t i = 0; i < memo->slot_count; i++)
		hash = record_mix(hash + memo->slots[i], words[memo->slots[i]]);
	return record_key(hash);
}

TEST(a_memo_matches_exactly_while_its_slots_and_registers_do)
{
	static uint64_t stack[STACK_WORDS];
	static struct unwind_result result;
	uint64_t seed = 11;
	for (int round = 0; round < 50; round++) {
		struct record_user_state user = { .sp = SP, .site = round };
		result = (struct unwind_result){ .slots_complete = true,
						 .used_registers = 1 << UNWIND_FP };
		bool is_slot[STACK_WORDS] = { false };
		for (size_t word = 0; result.slot_count < 40; word++) {
			word += test_random(&seed, test_random(&seed, 8) ? 12 : 300);
			stack[word] = test_random(&seed, UINT64_MAX);
			is_slot[word] = true;
			result.slots[result.slot_count++] =
				(struct unwind_slot){ SP + 8 * word, stack[word] };
		}
		struct record_memo memo;
		REQUIRE(stack_memo_plan(&user, &result, &memo));
		for (size_t word = 0; word < 1000; word++) {
			stack[word]++;
			EXPECT_NUMBER(key_of_stack(&memo, &user, stack) != memo.key, is_slot[word]);
			stack[word]--;
		}
		user.registers[0]++;
		EXPECT_NUMBER(key_of_stack(&memo, &user, stack), memo.key);
		user.registers[UNWIND_FP]++;
		CU_ASSERT_NOT_EQUAL(key_of_stack(&memo, &user, stack), memo.key);
	}
}

TEST(a_signal_stack_inside_the_other_is_not_given_twice)
{
	CLEANUP(snapshot_deinit) struct snapshot snapshot = { 0 };
	snapshot_add(&snapshot, 104, "efg", 3);
	snapshot_add(&snapshot, 200, "z", 1);
	snapshot_add(&snapshot, 100, "abc", 3);
	snapshot_add(&snapshot, 103, "de", 2);
	snapshot_seal(&snapshot);
	CLEANUP(buf_deinit) struct buf text = { 0 };
	vec_foreach (region, &snapshot.regions)
		buf_printf(&text, "%d:%.*s ", (int)region->address, (int)region->size,
			   (const char *)region->data);
	EXPECT_TEXT(buf_string(&text), "100:abcde 105:fg 200:z ");
}

struct definitions {
	uint32_t count;
	bool in_order;
	char last[64];
};

static int note_object(void *context, const struct capture_record *record,
		       __attribute__((unused)) struct error *err)
{
	struct definitions *seen = context;
	seen->in_order &= record->object.id == ++seen->count;
	snprintf(seen->last, sizeof(seen->last), "%s", record->object.name);
	return 0;
}

TEST(a_catalog_that_forgets_goes_on_with_new_ids)
{
	struct definitions seen = { .in_order = true };
	struct catalog *catalog =
		catalog_create((struct record_sink){ .write = note_object, .context = &seen });
	EXPECT_NUMBER(catalog_object(catalog, CAPTURE_OBJECT_FILE, "first"), 1);
	EXPECT_NUMBER(catalog_object(catalog, CAPTURE_OBJECT_FILE, "first"), 1);
	for (uint32_t i = 2; i < 20000; i++) {
		char name[1024];
		snprintf(name, sizeof(name), "%01000u", i);
		EXPECT_NUMBER(catalog_object(catalog, CAPTURE_OBJECT_FILE, name), i);
	}
	EXPECT_NUMBER(catalog_object(catalog, CAPTURE_OBJECT_FILE, "first"), 20000);
	CU_ASSERT_TRUE(seen.in_order);
	catalog_destroy(catalog);
}

static void add_pipes(struct bpf_keys *keys, uint64_t first, uint64_t count)
{
	static struct record_object pipe = { .head.flags = RECORD_PIPE };
	for (pipe.key = first; pipe.key < first + count; pipe.key++) {
		pipe.inode = pipe.key;
		bpf_keys_add_object(keys, &pipe);
	}
}

TEST(keys_reach_the_capture_when_used_and_outlive_one_epoch)
{
	struct definitions seen = { .in_order = true };
	struct catalog *catalog =
		catalog_create((struct record_sink){ .write = note_object, .context = &seen });
	__u64 epoch = 0;
	struct bpf_keys *keys = bpf_keys_create(catalog, NULL, &epoch);
	add_pipes(keys, 100, 60000);
	bpf_keys_tick(keys, monotonic_ns() + NS_PER_S);
	EXPECT_NUMBER(epoch, 1);
	EXPECT_NUMBER(seen.count, 0);
	EXPECT_NUMBER(bpf_keys_object(keys, 4711), 1);
	EXPECT_TEXT(seen.last, "pipe:[4711]");

	add_pipes(keys, 100000, 60000);
	bpf_keys_tick(keys, monotonic_ns() + 2 * NS_PER_S);
	EXPECT_NUMBER(epoch, 2);
	EXPECT_NUMBER(bpf_keys_object(keys, 4711), 0);
	EXPECT_NUMBER(bpf_keys_object(keys, 100001), 2);
	bpf_keys_destroy(keys);
	catalog_destroy(catalog);
}

TEST(a_sample_deep_in_the_tracer_keeps_only_the_frames_that_called_it)
{
	const char *const sample[] = { "native_write_msr",
				       "native_apic_msr_write",
				       "arch_irq_work_raise",
				       "irq_work_queue",
				       "bpf_ringbuf_submit",
				       "",
				       "",
				       "bpf_trace_run3",
				       "__traceiter_sched_process_exec",
				       "bprm_execve",
				       "do_syscall_64" };
	EXPECT_NUMBER(kernel_stacks_count_tracer_frames(sample, ARRAY_SIZE(sample)), 9);
	const char *const loader[] = { "do_check", "bpf_check", "bpf_prog_load", "__sys_bpf" };
	EXPECT_NUMBER(kernel_stacks_count_tracer_frames(loader, ARRAY_SIZE(loader)), 0);
}

static int note_saved_name(void *names, const struct capture_record *record,
			   __attribute__((unused)) struct error *err)
{
	if (record->type == CAPTURE_SAVED_NAME)
		buf_printf(names, "%s;", record->saved_name.name);
	return 0;
}

TEST(a_function_that_is_interrupted_at_its_first_byte_has_its_own_name)
{
	static const char listing[] = "ffffffff81000100 T never_returns\n"
				      "ffffffff81000200 T interrupted\n"
				      "ffffffff81000300 T asm_sysvec_apic_timer_interrupt\n"
				      "ffffffff81000400 T __schedule\n"
				      "ffffffff81000500 T last\n";
	struct kallsyms *kallsyms = kallsyms_parse(listing, sizeof(listing) - 1);
	CLEANUP(buf_deinit) struct buf names = { 0 };
	struct catalog *catalog =
		catalog_create((struct record_sink){ .write = note_saved_name, .context = &names });
	const __u64 stack[] = { 0xffffffff81000410, 0xffffffff81000310, 0xffffffff81000200,
				0xffffffff81000200 };
	kernel_stacks_define(catalog, kallsyms, stack, ARRAY_SIZE(stack), false);
	EXPECT_TEXT(buf_string(&names),
		    "__schedule;asm_sysvec_apic_timer_interrupt;interrupted;never_returns;");
	catalog_destroy(catalog);
	kallsyms_destroy(kallsyms);
}

TEST(whatever_runs_below_a_tracepoint_is_the_tracers)
{
	const char *const names[] = { "", "__traceiter_sock_send_length", "__sock_sendmsg" };
	EXPECT_NUMBER(kernel_stacks_count_tracer_frames(names, ARRAY_SIZE(names)), 2);
	const char *const named[] = { "__x86_indirect_thunk_r11", "",
				      "__traceiter_sched_process_exec", "bprm_execve" };
	EXPECT_NUMBER(kernel_stacks_count_tracer_frames(named, ARRAY_SIZE(named)), 3);
	const char *const others[] = { "", "__sock_sendmsg" };
	EXPECT_NUMBER(kernel_stacks_count_tracer_frames(others, ARRAY_SIZE(others)), 0);
}
