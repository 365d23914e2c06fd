#include "explain/render/explanation_json.h"

#include <math.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/closer_command.h"
#include "explain/render/filter_text.h"
#include "explain/render/json_stack.h"
#include "explain/render/object_text.h"
#include "explain/render/party_text.h"
#include "explain/render/phrases.h"
#include "explain/render/request_json.h"
#include "explain/render/sentences.h"
#include "trace/like_stacks.h"

enum {
	MOST_PARTS = 10, /* in each list that divides the time of a cause or a wait */
};

struct writer {
	struct buf *out;
	const struct explanation *explanation;
	struct map ranks; /* from the id of a cause to its index in "causes" */
	struct like_stacks like;
	struct buf text; /* the next string, while it is put together */
};

static void write_text(struct writer *writer, const char *key)
{
	json_string(writer->out, key, buf_string(&writer->text));
	writer->text.size = 0;
}

static void write_stack(struct writer *writer, uint32_t stack)
{
	json_stack(writer->out, "stack", &writer->explanation->trace->stacks, stack,
		   writer->explanation->selection.filter->frames,
		   writer->explanation->options.lines);
}

static void write_name(struct writer *writer, uint32_t id, phrase_of_id *add_id)
{
	add_id(&writer->text, &writer->explanation->causes.ids, id);
	write_text(writer, "name");
}

static void write_actor(struct writer *writer, uint32_t id)
{
	write_name(writer, id, phrase_add_actor_label);
}

static void write_object(struct writer *writer, uint32_t id)
{
	write_name(writer, id, phrase_add_object);
}

static void write_route(struct writer *writer, uint32_t id)
{
	write_name(writer, id, phrase_add_route);
}

static void write_idle_place(struct writer *writer, uint32_t id)
{
	const struct idle_place *place = share_ids_idle_place(&writer->explanation->causes.ids, id);
	buf_printf(&writer->text, "%s%s%s", place->thread, place->function ? " in " : "",
		   place->function ?: "");
	write_text(writer, "name");
	json_string(writer->out, "source", place->source);
}

static void write_rank(struct writer *writer, uint32_t cause)
{
	json_uint(writer->out, "cause", map_get(&writer->ranks, cause));
}

static void write_tid(struct writer *writer, uint32_t tid)
{
	json_uint(writer->out, "tid", tid);
}

static void write_parts(struct writer *writer, const char *key, const struct shares *shares,
			void (*write_id)(struct writer *writer, uint32_t id))
{
	json_begin_array(writer->out, key);
	size_t written = 0;
	vec_foreach (portion, &shares->portions) {
		if (!portion->id)
			continue;
		if (written++ == MOST_PARTS)
			break;
		json_begin_object(writer->out, NULL);
		write_id(writer, portion->id);
		json_uint(writer->out, "ns", portion->ns);
		json_end_object(writer->out);
	}
	json_end_array(writer->out);
}

static void write_job(struct writer *writer, uint32_t id)
{
	const struct job *job = &writer->explanation->trace->processes.jobs.items[id];
	json_string(writer->out, "name", job->name);
	json_string(writer->out, "starter", job->starter);
}

static void write_process(struct writer *writer, uint32_t id)
{
	const struct trace *trace = writer->explanation->trace;
	const struct process *process = &trace->processes.by_id.items[id];
	json_uint(writer->out, "pid", process->pid);
	json_string(writer->out, "name", party_text_of_process(trace, id));
	if (process->parent)
		json_uint(writer->out, "parent_pid",
			  trace->processes.by_id.items[process->parent].pid);
	json_string(writer->out, "cgroup", process->cgroup);
}

/* Unless lines are shown, stacks that differ only in them are one. Writes "stack" and "stacks". */
static void write_stacks(struct writer *writer, const struct shares *stacks, bool with_list)
{
	CLEANUP(shares_deinit) struct shares merged = { 0 };
	vec_foreach (portion, &stacks->portions)
		shares_add(&merged,
			   writer->explanation->options.lines
				   ? portion->id
				   : like_stacks_get(&writer->like, portion->id),
			   portion->ns);
	shares_rank(&merged);
	write_stack(writer, shares_top_known(&merged).id);
	if (with_list)
		write_parts(writer, "stacks", &merged, write_stack);
}

static void write_hot_spots(struct writer *writer, const struct hot_spots *spots)
{
	json_uint(writer->out, "sampled_ns", spots->whole_ns);
	json_begin_array(writer->out, "functions");
	for (size_t i = 0; i < spots->ranked.count && i < MOST_PARTS; i++) {
		struct sample_site site = spots->ranked.items[i].site;
		json_begin_object(writer->out, NULL);
		if (site.own)
			buf_add_string(&writer->text, site.own);
		else
			phrase_add_sample_site(&writer->text, &site);
		write_text(writer, "name");
		json_string(writer->out, "source", site.source);
		json_uint(writer->out, "ns", spots->ranked.items[i].ns);
		json_end_object(writer->out);
	}
	json_end_array(writer->out);
}

static void write_limit(struct buf *out, const struct limit *limit)
{
	if (!limit)
		return;
	const struct {
		const char *key;
		uint64_t value;
	} values[] = { { "quota_ns", limit->quota_ns },     { "period_ns", limit->period_ns },
		       { "read_bytes", limit->read_bytes }, { "write_bytes", limit->write_bytes },
		       { "reads", limit->reads },           { "writes", limit->writes } };
	json_begin_object(out, "limit");
	json_string(out, "cgroup", limit->cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i].value)
			json_uint(out, values[i].key, values[i].value);
	json_end_object(out);
}

/* Writes the members that a cause has wherever it appears. */
static void write_activity(struct writer *writer, const struct cause *cause)
{
	struct buf *out = writer->out;
	json_string(out, "kind", chain_ends[cause->end].kind);
	json_string(out, "thread", cause->thread);
	json_string(out, "reason", reasons[cause->reason].name);
	json_string(out, "program", cause->program);
	write_stacks(writer, &cause->stacks, true);
	json_string(out, "source",
		    cause->hot_spots.ranked.count ? cause->hot_spots.ranked.items[0].site.source
						  : cause->path.source);
	json_uint(out, "ns", cause->ns);
	phrase_add_cause(&writer->text, &writer->explanation->causes, cause);
	write_text(writer, "text");
	write_parts(writer, "jobs", &cause->jobs, write_job);
	write_parts(writer, "processes", &cause->processes, write_process);
	write_limit(out, cause->limit);
	if (cause->end == CHAIN_END_RUNNING)
		write_hot_spots(writer, &cause->hot_spots);
	write_parts(writer, "objects", &cause->objects, write_object);
	write_parts(writer, "cpu_holders", &cause->cpu_holders, write_actor);
}

static void writer_deinit(struct writer *writer)
{
	map_deinit(&writer->ranks);
	like_stacks_deinit(&writer->like);
	buf_deinit(&writer->text);
}

static void write_cause_of_band(struct buf *out, const struct explanation *explanation,
				const struct cause *cause)
{
	CLEANUP(writer_deinit)
	struct writer writer = { out, explanation, .like.stacks = &explanation->trace->stacks };
	write_activity(&writer, cause);
}

static void write_cause(struct writer *writer, const struct cause *cause)
{
	struct buf *out = writer->out;
	json_begin_object(out, NULL);
	write_activity(writer, cause);
	if (writer->explanation->of_command) {
		write_parts(writer, "routes", &cause->routes, write_route);
	} else {
		json_uint(out, "own_ns", cause->own_ns);
		json_uint(out, "others_ns", cause->others_ns);
	}
	json_end_object(out);
}

static void write_wait(struct writer *writer, const struct wait *wait)
{
	struct buf *out = writer->out;
	json_begin_object(out, NULL);
	json_string(out, "for", phrase_wait_label(wait));
	write_parts(writer, "threads", &wait->threads, write_actor);
	json_string(out, "reason",
		    reasons[wait->limit ? REASON_CPU_THROTTLED : wait->site.reason].name);
	write_stacks(writer, &wait->stacks, false);
	json_string(out, "source", wait->site.path.source);
	json_uint(out, "ns", wait->ns);
	json_uint(out, "count", wait->stats.count);
	json_uint(out, "p50_ns", wait->stats.p50_ns);
	json_uint(out, "p99_ns", wait->stats.p99_ns);
	json_uint(out, "longest_ns", wait->stats.longest_ns);
	json_double(out, "queue_mean", round(wait->stats.queue_mean * 100) / 100);
	json_uint(out, "queue_max", wait->stats.queue_max);
	write_parts(writer, "objects", &wait->objects, write_object);
	write_parts(writer, "mutex_owners", &wait->owners, write_tid);
	write_parts(writer, "wakers", &wait->wakers, write_actor);
	write_parts(writer, "cpu_holders", &wait->cpu_holders, write_actor);
	write_parts(writer, "ends", &wait->causes, write_rank);
	json_end_object(out);
}

static void write_deadlock(struct writer *writer, const struct deadlock *deadlock)
{
	const struct trace *trace = writer->explanation->trace;
	struct buf *out = writer->out;
	json_begin_object(out, NULL);
	json_uint(out, "ns", deadlock->end_ns - deadlock->start_ns);
	json_begin_array(out, "cycle");
	vec_foreach (member, &deadlock->threads) {
		const struct span_kind *kind = span_kind(trace, member->sleep);
		json_begin_object(out, NULL);
		json_string(out, "thread", trace->names.items[kind->name].text);
		write_tid(writer, trace->threads.items[member->thread].tid);
		object_text_add(&writer->text, &trace->objects.items[kind->object]);
		write_text(writer, "mutex");
		write_stack(writer, kind->stack);
		json_uint(out, "pid", trace->threads.items[member->thread].pid);
		json_string(out, "source",
			    wait_site_of_stack(&trace->stacks, kind->stack).path.source);
		json_end_object(out);
	}
	json_end_array(out);
	json_end_object(out);
}

static void write_trust(struct buf *out, const struct trace *trace)
{
	struct trace_quality quality = trace_quality(trace);
	json_begin_object(out, "trust");
	json_uint(out, "lost_events", trace->lost_events);
	json_uint(out, "untraced_ns", trace->untraced_ns);
	json_uint(out, "asleep_ns", quality.asleep_ns);
	json_uint(out, "whole_stacks_ns", quality.whole_ns);
	json_uint(out, "frames", quality.frames);
	json_uint(out, "unnamed_frames", quality.unnamed_frames);
	json_uint(out, "samples", quality.samples);
	json_uint(out, "whole_samples", quality.whole_samples);
	json_uint(out, "sample_frames", quality.sample_frames);
	json_uint(out, "unnamed_sample_frames", quality.unnamed_sample_frames);
	json_begin_array(out, "notes");
	vec_foreach (note, &trace->notes)
		json_string(out, NULL, *note);
	json_end_array(out);
	json_end_object(out);
}

static void write_lists(struct writer *writer)
{
	const struct explanation *explanation = writer->explanation;
	struct buf *out = writer->out;
	json_begin_array(out, "causes");
	vec_foreach (cause, &explanation->causes.ranked) {
		map_slot(&writer->ranks, (*cause)->id)->value =
			cause - explanation->causes.ranked.items;
		write_cause(writer, *cause);
	}
	json_end_array(out);
	json_begin_array(out, "waits");
	vec_foreach (wait, &explanation->waits)
		write_wait(writer, wait);
	json_end_array(out);
	json_begin_array(out, "deadlocks");
	vec_foreach (deadlock, &explanation->deadlocks)
		write_deadlock(writer, deadlock);
	json_end_array(out);
}

static void write_party(struct writer *writer, const char *key, const struct party *party)
{
	json_begin_object(writer->out, key);
	party_text_add(&writer->text, writer->explanation->trace, party, PARTY_ANY);
	write_text(writer, "text");
	json_begin_array(writer->out, "pids");
	for (uint32_t i = 0; i < party->pid_count; i++)
		json_uint(writer->out, NULL, party->pids[i]);
	json_end_array(writer->out);
	json_end_object(writer->out);
}

/* Holds every figure of the summary that no other field does. */
static void write_answer(struct writer *writer, const char *band)
{
	static const char *const kinds[ANSWER_KIND_COUNT] = {
		[ANSWER_DEADLOCK] = "deadlock", [ANSWER_STUCK] = "stuck",
		[ANSWER_BUSY] = "busy",         [ANSWER_QUIET] = "idle",
		[ANSWER_ALL_IDLE] = "idle",     [ANSWER_NONE_PASSES] = "none",
		[ANSWER_NO_WAITS] = "none",     [ANSWER_COMMAND_CAUSE] = "cause",
		[ANSWER_WAIT_CAUSE] = "cause",
	};
	const struct answer *answer = &writer->explanation->answer;
	struct buf *out = writer->out;
	json_begin_object(out, "answer");
	json_string(out, "kind",
		    answer->is_inside_go ? "unknown"
		    : band               ? "requests"
					 : kinds[answer->kind]);
	if (band)
		json_string(out, "band", band);
	const struct full_pool *pool =
		&(writer->explanation->whole ?: writer->explanation)->full_pool;
	if (pool->ns) {
		json_begin_object(out, "full_pool");
		json_uint(out, "pid", pool->pid);
		json_uint(out, "threads", pool->threads);
		json_uint(out, "ns", pool->ns);
		json_end_object(out);
	}
	if (answer->go_program.ns)
		write_party(writer, "unseen_goroutines", &answer->go_program);
	if (answer->wait)
		json_uint(out, "wait", answer->wait - writer->explanation->waits.items);
	json_begin_array(out, "hops");
	for (uint32_t i = 0; i < answer->way.hop_count; i++)
		write_party(writer, NULL, &answer->way.hops[i]);
	json_end_array(out);
	json_begin_array(out, "parts");
	for (const struct answer_part *part = answer->parts;
	     part < answer->parts + answer->part_count; part++) {
		json_begin_object(out, NULL);
		write_rank(writer, part->cause->id);
		json_uint(out, "ns", part->ns);
		write_party(writer, "who",
			    answer->kind == ANSWER_STUCK ? &part->who : &answer->way.subject);
		if (part->holder.ns)
			write_party(writer, "holder", &part->holder);
		json_end_object(out);
	}
	json_end_array(out);
	json_end_object(out);
}

/* Its indexes are into the causes of that band. */
static void write_answer_of_band(struct buf *out, const struct request_findings *requests)
{
	const struct explanation *explanation = requests->told->explanation;
	CLEANUP(writer_deinit) struct writer writer = { .out = out, .explanation = explanation };
	vec_foreach (cause, &explanation->causes.ranked)
		map_slot(&writer.ranks, (*cause)->id)->value =
			cause - explanation->causes.ranked.items;
	write_answer(&writer, request_json_told_band(requests));
}

void explanation_json_add(struct buf *out, const struct explanation *explanation)
{
	CLEANUP(buf_deinit) struct buf json = { 0 };
	struct writer writer = { .out = &json,
				 .explanation = explanation,
				 .like.stacks = &explanation->trace->stacks };
	json_begin_object(&json, NULL);
	json_uint(&json, "version", EXPLANATION_JSON_VERSION);
	json_string(&json, "mode", explanation->of_command ? "command" : "waits");
	sentences_add_answer(&writer.text, explanation);
	write_text(&writer, "summary");
	AUTO_FREE char *filters = filter_text_of(explanation->selection.filter);
	json_string(&json, "filters", filters);
	json_uint(&json, "duration_ns", explanation_length_ns(explanation));
	json_uint(&json, "total_ns", explanation->causes.total_ns);
	json_uint(&json, "idle_ns", explanation->idle_ns);
	if (!explanation->of_command) {
		json_uint(&json, "running_ns", explanation->running.ns);
		write_hot_spots(&writer, &explanation->running.hot_spots);
		json_uint(&json, "threads", explanation->threads);
	}
	write_lists(&writer);
	request_json_add(&json, explanation, write_cause_of_band);
	if (explanation->requests.told)
		write_answer_of_band(&json, &explanation->requests);
	else
		write_answer(&writer, NULL);
	write_parts(&writer, "idle", &explanation->idle_places, write_idle_place);
	write_trust(&json, explanation->trace);
	closer_command_add(&writer.text, explanation);
	write_text(&writer, "look_closer");
	json_end_object(&json);
	buf_add(out, json.data, json.size);
	writer_deinit(&writer);
}
