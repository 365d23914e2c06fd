#include "collectors/record/translate/translator.h"

#include "base/alloc.h"
#include "collectors/common/unprivileged.h"
#include "collectors/record/translate/translation.h"

static void write_lost(struct translator *translator, uint32_t thread, uint64_t count)
{
	catalog_write(translator->setup.catalog,
		      &(struct capture_record){ CAPTURE_LOST, translator->now_ns,
						.lost = { thread, count } });
}

static void on_thread(struct translator *translator, const struct channel_message *message)
{
	const struct record_thread *from = channel_body(message);
	char name[128];
	struct known_thread *thread = threads_update(
		&translator->threads, from,
		translation_whole_name(translator, from, name, sizeof(name)), translator->now_ns);
	if (from->head.flags & RECORD_AFTER_LOSS)
		write_lost(translator, thread->record.id, 0);
	if ((from->head.flags & RECORD_EXECED) && !thread->has_events)
		translate_running(translator, thread, translator->now_ns);
	if (from->head.flags & (RECORD_AFTER_LOSS | RECORD_EXECED | RECORD_FORKED))
		thread->has_events = true;
}

static void on_gone(struct translator *translator, const struct channel_message *message)
{
	const struct record_gone *gone = channel_body(message);
	const struct known_thread *thread = map_get_pointer(&translator->threads.by_key, gone->key);
	if (thread && (gone->head.flags & RECORD_AFTER_LOSS))
		write_lost(translator, thread->record.id, 0);
	threads_remove(&translator->threads, gone->key);
}

static void on_arguments(struct translator *translator, const struct channel_message *message)
{
	const struct record_arguments *arguments = channel_body(message);
	const struct known_thread *thread =
		map_get_pointer(&translator->threads.by_key, arguments->thread);
	if (thread && thread->process)
		identities_on_arguments(&translator->threads.identities, thread->process,
					arguments);
}

static void on_kernel_stack(struct translator *translator, const struct channel_message *message)
{
	bpf_keys_add_kernel_stack(translator->keys, channel_body(message));
}

static void on_object(struct translator *translator, const struct channel_message *message)
{
	bpf_keys_add_object(translator->keys, channel_body(message));
}

static void on_meaning(struct translator *translator, const struct channel_message *message)
{
	bpf_keys_add_message(translator->keys, channel_body(message), message->size);
}

static void on_user_registers(struct translator *translator, const struct channel_message *message)
{
	const struct record_user_registers *registers = channel_body(message);
	snapshot_begin(vec_slot(&translator->snapshots, message->cpu), &registers->user);
}

static void on_user_bytes(struct translator *translator, const struct channel_message *message)
{
	const struct record_user_bytes *piece = channel_body(message);
	snapshot_add(vec_slot(&translator->snapshots, message->cpu), piece->address, piece->bytes,
		     piece->head.number);
}

static void on_space(struct translator *translator, const struct channel_message *message)
{
	const struct space_message *change = channel_body(message);
	address_space_release(map_get_pointer(&translator->spaces, change->pid));
	if (change->space) {
		map_slot(&translator->spaces, change->pid)->pointer = change->space;
	} else {
		map_remove(&translator->spaces, change->pid);
		code_modules_on_exit(translator->code);
	}
}

static void on_vouch(struct translator *translator, const struct channel_message *message)
{
	struct known_thread *thread = map_get_pointer(&translator->threads.by_key,
						      *(const uint64_t *)channel_body(message));
	if (thread)
		thread->vouched = true;
}

static void advance(struct translator *translator, uint64_t time_ns)
{
	if (time_ns > translator->now_ns)
		translator->now_ns = time_ns;
}

static void take_counts(struct translator *translator, const struct progress_message *progress)
{
	advance(translator, progress->time_ns);
	if (progress->lost_events > translator->totals.lost_events)
		write_lost(translator, 0, progress->lost_events - translator->totals.lost_events);
	translator->totals.lost_events = progress->lost_events;
	translator->totals.lost_mappings = progress->lost_mappings;
}

/* Whatever remembers an id of the catalog's has to ask for it again. */
static void renew(struct translator *translator)
{
	catalog_tell(translator->setup.catalog, NEWS_RENEWED, 0);
	code_modules_renew(translator->code);
	user_stacks_renew(translator->user_stacks);
	runtime_stacks_renew(translator->runtime_stacks);
	bpf_keys_renew(translator->keys);
	threads_remove_mentioned_only(&translator->threads);
	identities_remove_parents(&translator->threads.identities);
	__atomic_add_fetch(translator->setup.renewals, 1, __ATOMIC_RELAXED);
}

static void on_progress(struct translator *translator, const struct channel_message *message)
{
	take_counts(translator, channel_body(message));
	identities_collect(&translator->threads.identities, false);
	translate_lock_waits(translator);
	code_modules_tick(translator->code, translator->now_ns);
	user_stacks_tick(translator->user_stacks, translator->now_ns);
	bpf_keys_tick(translator->keys, translator->now_ns);
	if (((const struct progress_message *)channel_body(message))->after_census)
		catalog_tell(translator->setup.catalog, NEWS_CENSUS_TAKEN, 0);
	catalog_write(translator->setup.catalog,
		      &(struct capture_record){ .type = CAPTURE_PROGRESS,
						.time_ns = translator->now_ns });
	if (catalog_renew_if_wished(translator->setup.catalog))
		renew(translator);
}

/*
 * A thread reports a loss with its next event, so one that lost its last events never does. If
 * there were losses, every thread that the final census has not vouched for is taken to have had
 * some.
 */
static void on_end(struct translator *translator, const struct channel_message *message)
{
	take_counts(translator, channel_body(message));
	map_foreach (entry, &translator->threads.by_key) {
		const struct known_thread *thread = entry->pointer;
		if (translator->totals.lost_events && thread->has_events && !thread->vouched)
			write_lost(translator, thread->record.id, 0);
	}
	identities_collect(&translator->threads.identities, true);
	code_modules_destroy(translator->code);
	translator->code = NULL;
	catalog_write(translator->setup.catalog,
		      &(struct capture_record){ CAPTURE_END, translator->now_ns,
						.end = translator->totals });
}

static void (*const handlers[MESSAGE_KINDS])(struct translator *,
					     const struct channel_message *) = {
	[RECORD_SWITCH] = translate_switch,
	[RECORD_WAKE] = translate_wake,
	[RECORD_SAMPLE] = translate_sample,
	[RECORD_THREAD] = on_thread,
	[RECORD_GONE] = on_gone,
	[RECORD_CYCLE] = translate_cycle,
	[RECORD_KERNEL_STACK] = on_kernel_stack,
	[RECORD_USER_REGISTERS] = on_user_registers,
	[RECORD_USER_BYTES] = on_user_bytes,
	[RECORD_OBJECT] = on_object,
	[RECORD_ARGUMENTS] = on_arguments,
	[RECORD_TURN] = translate_turn,
	[RECORD_LIMIT] = translate_limit,
	[RECORD_THROTTLE] = translate_throttle,
	[RECORD_FAILED_LOCK] = translate_failed_lock,
	[RECORD_STREAM] = translate_socket,
	[RECORD_STREAM_EVENT] = translate_socket_event,
	[RECORD_CODE] = on_meaning,
	[RECORD_INTERPRETED] = on_meaning,
	[RECORD_GOROUTINE] = translate_goroutine,
	[RECORD_GOROUTINE_STACK] = on_meaning,
	[MESSAGE_GOROUTINE] = translate_found_goroutine,
	[MESSAGE_HELD_WAIT] = translate_held_wait,
	[MESSAGE_HOLDER] = translate_holder,
	[MESSAGE_SPACE] = on_space,
	[MESSAGE_SLEEPER] = translate_sleeper,
	[MESSAGE_VOUCH] = on_vouch,
	[MESSAGE_PROGRESS] = on_progress,
	[MESSAGE_END] = on_end,
};

static void translate(void *context)
{
	struct translator *translator = context;
	const struct channel_message *message;
	while ((message = channel_receive(translator->setup.channel))) {
		if (message->kind < RECORD_KINDS && message->kind != RECORD_STREAM_EVENT)
			advance(translator,
				((const struct record_head *)channel_body(message))->time_ns);
		handlers[message->kind](translator, message);
	}
}

static void translator_destroy(struct translator *translator)
{
	runtime_stacks_destroy(translator->runtime_stacks);
	user_stacks_destroy(translator->user_stacks);
	code_modules_destroy(translator->code);
	bpf_keys_destroy(translator->keys);
	threads_deinit(&translator->threads);
	map_foreach (entry, &translator->spaces)
		address_space_release(entry->pointer);
	map_deinit(&translator->spaces);
	map_deinit(&translator->cgroups);
	address_space_release(translator->empty_space);
	vec_foreach (snapshot, &translator->snapshots)
		snapshot_deinit(snapshot);
	vec_deinit(&translator->snapshots);
	free(translator);
}

struct translator *translator_start(const struct translator_setup *setup, struct error *err)
{
	struct translator *translator = xmalloc(sizeof(*translator));
	*translator = (struct translator){
		.setup = *setup,
		.threads = { .catalog = setup->catalog,
			     .command_pid = setup->command_pid,
			     .identities = { .catalog = setup->catalog,
					     .inspector = setup->inspector } },
		.empty_space = address_space_create(),
		.code = code_modules_create(setup->catalog),
		.keys = bpf_keys_create(setup->catalog, setup->kallsyms, setup->epoch),
		.now_ns = setup->start_ns,
	};
	translator->user_stacks =
		user_stacks_create(setup->catalog, translator->code, setup->memos);
	translator->runtime_stacks = runtime_stacks_create(setup->catalog, translator->keys);
	struct unprivileged_work work = { "wakechain-stack", setup->sink_reads_files, translate,
					  translator };
	if (unprivileged_start(&work, &translator->thread, err) == 0)
		return translator;
	translator_destroy(translator);
	return NULL;
}

void translator_finish(struct translator *translator, struct capture_end *totals)
{
	pthread_join(translator->thread, NULL);
	*totals = translator->totals;
	translator_destroy(translator);
}
