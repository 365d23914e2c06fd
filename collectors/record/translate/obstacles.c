/*
 * What held a thread back where no wake tells: other threads on its CPU, a cgroup's limit, a
 * holder.
 */
#include "base/alloc.h"
#include "collectors/record/translate/objects.h"
#include "collectors/record/translate/translation.h"

static void write_record(const struct translator *translator, struct capture_record record)
{
	catalog_write(translator->setup.catalog, &record);
}

void translate_turn(struct translator *translator, const struct channel_message *message)
{
	const struct record_turn *turn = channel_body(message);
	if (turn->end_ns <= translator->setup.start_ns)
		return;
	uint32_t thread = threads_id_of(&translator->threads, &turn->identity, turn->head.flags,
					translator->now_ns);
	write_record(translator, (struct capture_record){ CAPTURE_TURN, turn->end_ns,
							  .turn = { message->cpu, thread } });
}

void translate_limit(struct translator *translator, const struct channel_message *message)
{
	const struct record_limit *limit = channel_body(message);
	struct map_entry *entry = map_slot(&translator->cgroups, limit->key);
	if (entry->value)
		return;
	CLEANUP(buf_deinit) struct buf path = { 0 };
	object_add_path(&path, limit->parts, limit->head.number,
			limit->head.number < RECORD_PATH_DEPTH);
	const __u64 *values = limit->values;
	struct capture_cgroup cgroup = {
		.id = entry->value = translator->cgroups.count,
		.path = buf_string(&path),
		.quota_ns = values[RECORD_QUOTA_NS],
		.period_ns = values[RECORD_PERIOD_NS],
		.read_bytes = values[RECORD_READ_BYTES],
		.write_bytes = values[RECORD_WRITE_BYTES],
		.reads = values[RECORD_READS],
		.writes = values[RECORD_WRITES],
	};
	write_record(translator,
		     (struct capture_record){ .type = CAPTURE_CGROUP, .cgroup = cgroup });
}

void translate_throttle(struct translator *translator, const struct channel_message *message)
{
	const struct record_throttle *from = channel_body(message);
	struct capture_throttle throttle = { threads_known_id(&translator->threads, from->thread),
					     map_get(&translator->cgroups, from->limit),
					     from->from_ns, from->to_ns };
	if (throttle.thread && throttle.cgroup)
		write_record(translator,
			     (struct capture_record){ CAPTURE_THROTTLE, translator->now_ns,
						      .throttle = throttle });
}

void translate_failed_lock(struct translator *translator, const struct channel_message *message)
{
	const struct record_failed_lock *from = channel_body(message);
	struct capture_held_wait wait = { threads_known_id(&translator->threads, from->thread),
					  from->hold.number,
					  bpf_keys_object(translator->keys, from->object),
					  CAPTURE_AFTER_FAILED_LOCK };
	if (wait.thread)
		write_record(translator,
			     (struct capture_record){ CAPTURE_HELD_WAIT, translator->now_ns,
						      .held_wait = wait });
}

void translate_held_wait(struct translator *translator, const struct channel_message *message)
{
	const struct held_wait_message *from = channel_body(message);
	struct capture_held_wait wait = {
		.thread = threads_known_id(&translator->threads, from->thread), .hold = from->hold
	};
	uint64_t start_ns = translator->setup.start_ns;
	if (wait.thread)
		write_record(translator,
			     (struct capture_record){ CAPTURE_HELD_WAIT,
						      from->time_ns > start_ns ? from->time_ns
									       : start_ns,
						      .held_wait = wait });
}

void translate_holder(struct translator *translator, const struct channel_message *message)
{
	write_record(translator,
		     (struct capture_record){
			     .type = CAPTURE_HOLDER,
			     .holder = *(const struct capture_holder *)channel_body(message) });
}
