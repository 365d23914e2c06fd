#include "sources/capture/culprit_records.h"

static const char *text_of(struct events *events, const struct replay_ids *ids, uint32_t string)
{
	return events_text(events, interned_string(ids->texts, ids->strings[string]));
}

static void take_process(struct events *events, const struct capture_process *stated,
			 const struct replay_ids *ids)
{
	struct process *process = vec_slot(&events_trace(events)->processes.by_id, stated->id);
	process->pid = stated->pid;
	process->parent = stated->parent;
	process->is_fork = stated->flags & CAPTURE_FORKED;
	process->has_all_arguments = stated->flags & CAPTURE_ALL_ARGUMENTS;
	process->program = stated->program ? text_of(events, ids, stated->program) : NULL;
	process->cgroup = stated->cgroup ? text_of(events, ids, stated->cgroup) : NULL;
	process->arguments.count = 0;
	for (uint32_t i = 0; i < stated->argument_count; i++)
		vec_push(&process->arguments, text_of(events, ids, stated->arguments[i]));
}

static void take_cgroup(struct events *events, const struct capture_cgroup *cgroup)
{
	events_limit(events, (struct limit){ cgroup->path, cgroup->quota_ns, cgroup->period_ns,
					     cgroup->read_bytes, cgroup->write_bytes, cgroup->reads,
					     cgroup->writes });
}

static void take_held_wait(struct trace *trace, uint64_t time_ns,
			   const struct capture_held_wait *wait, const struct replay_ids *ids)
{
	uint32_t lock_file =
		wait->flags & CAPTURE_AFTER_FAILED_LOCK ? ids->objects[wait->object] : 0;
	vec_push(&trace->held_waits,
		 (struct held_wait){ time_ns, wait->thread, wait->hold, lock_file });
}

void capture_replay_culprits(struct events *events, const struct capture_record *record,
			     const struct replay_ids *ids)
{
	struct trace *trace = events_trace(events);
	const struct capture_throttle *throttle = &record->throttle;
	switch (record->type) {
	case CAPTURE_PROCESS:
		take_process(events, &record->process, ids);
		break;
	case CAPTURE_TITLE:
		vec_push(&trace->processes.by_id.items[record->title.process].titles,
			 (struct title){ record->time_ns,
					 text_of(events, ids, record->title.title) });
		break;
	case CAPTURE_CGROUP:
		take_cgroup(events, &record->cgroup);
		break;
	case CAPTURE_THROTTLE:
		events_throttle(events,
				&(struct event_throttle){ throttle->thread, throttle->cgroup,
							  throttle->from_ns, throttle->to_ns });
		break;
	case CAPTURE_TURN:
		events_turn(events, record->time_ns, record->turn.cpu, record->turn.thread);
		break;
	case CAPTURE_HELD_WAIT:
		take_held_wait(trace, record->time_ns, &record->held_wait, ids);
		break;
	case CAPTURE_HOLDER:
		vec_push(&trace->holders, (struct holder){ record->holder.hold, record->holder.pid,
							   record->holder.tid });
		break;
	default:
		break;
	}
}
