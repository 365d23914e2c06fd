/* An explanation as JSON. docs/explain.md lists the fields. */
#include <math.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/sentences.h"

enum {
	JSON_VERSION = 1,
	MOST_PARTS = 10, /* of a list that divides a cause or a wait */
};

struct writer {
	struct buf *out;
	const struct explanation *explanation;
	struct map ranks; /* by cause id */
	struct buf text;
};

static void write_text(struct writer *writer, const char *key)
{
	json_text(writer->out, key, buf_string(&writer->text));
	writer->text.size = 0;
}

static void write_stack(struct writer *writer, uint32_t stack)
{
	json_stack(writer->out, "stack", &writer->explanation->trace->stacks, stack,
		   writer->explanation->selection.filter->frames);
}

static void write_name(struct writer *writer, uint32_t text)
{
	json_text(writer->out, "name", explanation_text(writer->explanation, text));
}

static void write_rank(struct writer *writer, uint32_t cause)
{
	json_count(writer->out, "cause", map_get(&writer->ranks, cause));
}

static void write_tid(struct writer *writer, uint32_t tid)
{
	json_count(writer->out, "tid", tid);
}

static void write_parts(struct writer *writer, const char *key, const struct shares *shares,
			void (*write_id)(struct writer *writer, uint32_t id))
{
	json_open(writer->out, key, '[');
	size_t written = 0;
	vec_foreach (portion, &shares->portions) {
		if (!portion->id)
			continue;
		if (written++ == MOST_PARTS)
			break;
		json_open(writer->out, NULL, '{');
		write_id(writer, portion->id);
		json_count(writer->out, "ns", portion->ns);
		json_close(writer->out, '}');
	}
	json_close(writer->out, ']');
}

static void write_cause(struct writer *writer, const struct cause *cause)
{
	struct buf *out = writer->out;
	json_open(out, NULL, '{');
	json_text(out, "kind", ending_kind(cause->ending));
	json_text(out, "thread", cause->thread);
	write_stack(writer, shares_top_known(&cause->stacks).id);
	json_count(out, "ns", cause->ns);
	words_add_cause(&writer->text, cause);
	write_text(writer, "text");
	write_parts(writer, "stacks", &cause->stacks, write_stack);
	write_parts(writer, "objects", &cause->objects, write_name);
	write_parts(writer, "cpu_holders", &cause->holders, write_name);
	if (writer->explanation->of_command) {
		write_parts(writer, "routes", &cause->routes, write_name);
	} else {
		json_count(out, "own_ns", cause->own_ns);
		json_count(out, "others_ns", cause->others_ns);
	}
	json_close(out, '}');
}

static void write_wait(struct writer *writer, const struct wait *wait)
{
	static const struct shares none;
	struct buf *out = writer->out;
	json_open(out, NULL, '{');
	json_text(out, "for", words_wait_label(wait));
	write_parts(writer, "threads", &wait->threads, write_name);
	write_stack(writer, shares_top(&wait->stacks).id);
	json_count(out, "ns", wait->ns);
	json_count(out, "count", wait->count);
	json_count(out, "p50_ns", wait->p50_ns);
	json_count(out, "p99_ns", wait->p99_ns);
	json_count(out, "longest_ns", wait->longest_ns);
	json_real(out, "queue_mean", round(wait->queue_mean * 100) / 100);
	json_count(out, "queue_max", wait->queue_max);
	write_parts(writer, "objects", &wait->objects, write_name);
	write_parts(writer, "mutex_owners", &wait->owners, write_tid);
	write_parts(writer, "wakers", wait->for_cpu ? &none : &wait->wakers, write_name);
	write_parts(writer, "cpu_holders", wait->for_cpu ? &wait->wakers : &none, write_name);
	write_parts(writer, "ends", &wait->ends, write_rank);
	json_close(out, '}');
}

static void write_deadlock(struct writer *writer, const struct deadlock *deadlock)
{
	const struct trace *trace = writer->explanation->trace;
	struct buf *out = writer->out;
	json_open(out, NULL, '{');
	json_count(out, "ns", deadlock->end_ns - deadlock->start_ns);
	json_open(out, "cycle", '[');
	vec_foreach (member, &deadlock->threads) {
		const struct span_kind *kind = span_kind(trace, member->sleep);
		json_open(out, NULL, '{');
		json_text(out, "thread", trace->names.items[kind->name].text);
		write_tid(writer, trace->threads.items[member->thread].tid);
		json_text(out, "mutex", trace->objects.items[kind->object].name);
		write_stack(writer, kind->stack);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void write_trust(struct buf *out, const struct trace *trace)
{
	struct trace_quality quality = trace_quality(trace);
	json_open(out, "trust", '{');
	json_count(out, "lost_events", trace->lost_events);
	json_count(out, "untraced_ns", trace->untraced_ns);
	json_count(out, "asleep_ns", quality.asleep_ns);
	json_count(out, "whole_stacks_ns", quality.whole_ns);
	json_count(out, "frames", quality.frames);
	json_count(out, "unnamed_frames", quality.unnamed_frames);
	json_open(out, "notes", '[');
	vec_foreach (note, &trace->notes)
		json_text(out, NULL, *note);
	json_close(out, ']');
	json_close(out, '}');
}

static void write_lists(struct writer *writer)
{
	const struct explanation *explanation = writer->explanation;
	struct buf *out = writer->out;
	json_open(out, "causes", '[');
	vec_foreach (cause, &explanation->causes.ranked) {
		map_slot(&writer->ranks, (*cause)->id)->value =
			cause - explanation->causes.ranked.items;
		write_cause(writer, *cause);
	}
	json_close(out, ']');
	json_open(out, "waits", '[');
	vec_foreach (wait, &explanation->waits)
		write_wait(writer, wait);
	json_close(out, ']');
	json_open(out, "deadlocks", '[');
	vec_foreach (deadlock, &explanation->deadlocks)
		write_deadlock(writer, deadlock);
	json_close(out, ']');
}

void explanation_add_json(struct buf *out, const struct explanation *explanation)
{
	CLEANUP(buf_deinit) struct buf json = { 0 };
	struct writer writer = { .out = &json, .explanation = explanation };
	json_open(&json, NULL, '{');
	json_count(&json, "version", JSON_VERSION);
	json_text(&json, "mode", explanation->of_command ? "command" : "waits");
	words_add_summary(&writer.text, explanation);
	write_text(&writer, "summary");
	json_count(&json, "duration_ns", explanation->to_ns - explanation->from_ns);
	json_count(&json, "total_ns", explanation->causes.total_ns);
	json_count(&json, "idle_ns", explanation->idle_ns);
	if (!explanation->of_command) {
		json_count(&json, "running_ns", explanation->running_ns);
		json_count(&json, "threads", explanation->threads);
	}
	write_lists(&writer);
	write_parts(&writer, "idle", &explanation->idle_places, write_name);
	write_trust(&json, explanation->trace);
	words_add_command(&writer.text, explanation);
	write_text(&writer, "look_closer");
	json_close(&json, '}');
	buf_printf(out, "%s\n", buf_string(&json));
	map_deinit(&writer.ranks);
	buf_deinit(&writer.text);
}
