#include "explain/render/explanation_json.h"

#include <math.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/closer_command.h"
#include "explain/render/json_stack.h"
#include "explain/render/object_text.h"
#include "explain/render/phrases.h"
#include "explain/render/sentences.h"

enum {
	JSON_VERSION = 1,
	MOST_PARTS = 10, /* in each list that divides the time of a cause or a wait */
};

struct writer {
	struct buf *out;
	const struct explanation *explanation;
	struct map ranks; /* from the id of a cause to its index in "causes" */
	struct buf text;  /* the next string, while it is put together */
};

static void write_text(struct writer *writer, const char *key)
{
	json_string(writer->out, key, buf_string(&writer->text));
	writer->text.size = 0;
}

static void write_stack(struct writer *writer, uint32_t stack)
{
	json_stack(writer->out, "stack", &writer->explanation->trace->stacks, stack,
		   writer->explanation->selection.filter->frames);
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
	write_name(writer, id, phrase_add_idle_place);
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

static void write_cause(struct writer *writer, const struct cause *cause)
{
	struct buf *out = writer->out;
	json_begin_object(out, NULL);
	json_string(out, "kind", chain_ends[cause->end].kind);
	json_string(out, "thread", cause->thread);
	write_stack(writer, shares_top_known(&cause->stacks).id);
	json_uint(out, "ns", cause->ns);
	phrase_add_cause(&writer->text, cause);
	write_text(writer, "text");
	write_parts(writer, "stacks", &cause->stacks, write_stack);
	write_parts(writer, "objects", &cause->objects, write_object);
	write_parts(writer, "cpu_holders", &cause->cpu_holders, write_actor);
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
	write_stack(writer, shares_top(&wait->stacks).id);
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

void explanation_json_add(struct buf *out, const struct explanation *explanation)
{
	CLEANUP(buf_deinit) struct buf json = { 0 };
	struct writer writer = { .out = &json, .explanation = explanation };
	struct answer answer = answer_choose(explanation);
	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_string(&json, "mode", explanation->of_command ? "command" : "waits");
	sentences_add_answer(&writer.text, explanation, &answer);
	write_text(&writer, "summary");
	json_uint(&json, "duration_ns", explanation_length_ns(explanation));
	json_uint(&json, "total_ns", explanation->causes.total_ns);
	json_uint(&json, "idle_ns", explanation->idle_ns);
	if (!explanation->of_command) {
		json_uint(&json, "running_ns", explanation->running_ns);
		json_uint(&json, "threads", explanation->threads);
	}
	write_lists(&writer);
	write_parts(&writer, "idle", &explanation->idle_places, write_idle_place);
	write_trust(&json, explanation->trace);
	closer_command_add(&writer.text, explanation, &answer);
	write_text(&writer, "look_closer");
	json_end_object(&json);
	buf_add(out, json.data, json.size);
	map_deinit(&writer.ranks);
	buf_deinit(&writer.text);
}
