#include "report/export/csv.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "explain/analysis/items.h"
#include "explain/render/object_text.h"
#include "explain/render/phrases.h"
#include "trace/waits/sleeps.h"

#define HEADING                                                                                    \
	"id,kind,time,start_ns,host,cgroup,process,pid,thread,tid,length_ns,waited_for,"           \
	"object,waker,stack,part,cause_kind,cause_process,cause_function,cause,cause_ns\n"

struct writer {
	FILE *out;
	const struct trace *trace;
	enum filter_frames frames;
	struct wait_sites sites;
	struct buf row, field, safe;
	uint64_t rows;
};

/* A spreadsheet takes a cell that starts like a formula for one, even in quotes. */
static void add_text(struct writer *writer, const char *text)
{
	writer->safe.size = 0;
	text_add_terminal(&writer->safe, text ?: "");
	text = buf_string(&writer->safe);
	char first = text[strspn(text, " ")];
	buf_add_string(&writer->row, first && strchr("=+-@", first) ? "\"'" : "\"");
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
		buf_printf(&writer->row, "%.*s\"\"", (int)(quote - text), text);
	buf_add_string(&writer->row, text);
	buf_add_string(&writer->row, "\",");
}

/* Adds what has been put in `field`, and empties that. */
static void add_field(struct writer *writer)
{
	add_text(writer, buf_string(&writer->field));
	writer->field.size = 0;
}

static void add_object(struct writer *writer, uint32_t object)
{
	object_text_add(&writer->field, &writer->trace->objects.items[object]);
	add_field(writer);
}

/* The same wait or request has the same id in every capture that has its start. */
static void add_id_and_time(struct writer *writer, const struct item *item, uint32_t pid,
			    uint32_t tid)
{
	const struct trace *trace = writer->trace;
	uint64_t facts[] = { hash_bytes(trace->host, strlen(trace->host)), item->start_ns,
			     item->span                ? map_pair(pid, tid)
			     : item->request->is_older ? item->request->socket
						       : 0,
			     item->span ? span_kind(trace, item->span)->state : 0 };
	buf_printf(&writer->row, "x%016" PRIx64 ",%s,", hash_bytes(facts, sizeof(facts)),
		   item->span ? "wait" : "request");
	uint64_t ns = trace->start_realtime_ns + item->start_ns - trace->start_ns;
	char second[32];
	struct tm day;
	if (trace->start_realtime_ns && gmtime_r(&(time_t){ (time_t)(ns / NS_PER_S) }, &day) &&
	    strftime(second, sizeof(second), "%F %T", &day))
		buf_printf(&writer->row, "%s.%06u", second, (unsigned)(ns % NS_PER_S / NS_PER_US));
	buf_printf(&writer->row, ",%" PRIu64 ",", item->start_ns);
}

static void add_wait(struct writer *writer, const struct span *span)
{
	const struct trace *trace = writer->trace;
	const struct span_kind *kind = span_kind(trace, span);
	struct wait wait = { .for_cpu = kind->state == SPAN_RUNNABLE };
	if (!wait.for_cpu)
		wait.site = sleep_site(trace, &writer->sites, kind);
	else if (kind->limit)
		wait.limit = &trace->limits.items[kind->limit];
	add_text(writer, phrase_wait_label(&wait));
	add_object(writer, wait.for_cpu ? 0 : kind->object);
	bool has_waker = kind->end == CHAIN_END_NONE && !(kind->flags & SPAN_HELD);
	add_text(writer, has_waker      ? trace->names.items[kind->waker_name].text
			 : wait.for_cpu ? NULL
					: chain_ends[kind->end].label);
	struct stack stack = stacks_get(&trace->stacks, kind->stack);
	for (size_t i = 0; i < stack.count; i++) {
		struct frame frame = stacks_frame(&trace->stacks, stack.frames[i]);
		if (writer->frames ==
		    (frame.flags & FRAME_KERNEL ? FILTER_USER_FRAMES : FILTER_KERNEL_FRAMES))
			continue;
		buf_add_string(&writer->field, writer->field.size ? ";" : "");
		buf_add_string(&writer->field, frame.text);
	}
	add_field(writer);
}

static void add_request(struct writer *writer, const struct request *request)
{
	const struct sockets *sockets = &writer->trace->sockets;
	const struct socket *socket = &sockets->by_id.items[request->socket];
	buf_add_string(&writer->field, "a request on ");
	object_text_add_address(
		&writer->field,
		&writer->trace->objects.items[sockets->services.items[socket->service].object]);
	add_field(writer);
	add_object(writer, socket->object);
	add_text(writer, NULL);
	add_text(writer, NULL);
}

static void add_item(struct writer *writer, const struct item *item)
{
	const struct trace *trace = writer->trace;
	const struct thread *thread = &trace->threads.items[item->thread];
	uint64_t time_ns = item->span ? item->span->start_ns : item->request->end_ns;
	const struct process *process =
		&trace->processes.by_id.items[thread_process_at(thread, time_ns)];
	uint32_t tid = thread_tid_at(thread, time_ns);
	add_id_and_time(writer, item, thread->pid, tid);
	add_text(writer, trace->host);
	add_text(writer, process->cgroup);
	add_text(writer, process->program);
	buf_printf(&writer->row, "%u,", thread->pid);
	add_text(writer, trace->names.items[thread_name_at(trace, thread, time_ns)].text);
	buf_printf(&writer->row, "%u,%" PRIu64 ",", tid, item->ns);
	if (item->span)
		add_wait(writer, item->span);
	else
		add_request(writer, item->request);
}

static void add_part(struct writer *writer, const struct causes *causes,
		     const struct item_part *part)
{
	const struct cause *cause = part->cause;
	add_text(writer, chain_ends[cause->end].kind);
	add_text(writer, writer->trace->processes.jobs.items[part->job].name);
	if (cause->end == CHAIN_END_RUNNING && !cause->client) {
		struct sample_site site = sample_site_of_stack(causes->stacks, part->stack);
		if (site.own)
			buf_add_string(&writer->field, site.own);
		else if (site.name)
			buf_add(&writer->field, site.name, site.name_length);
		add_field(writer);
	} else {
		add_text(writer, cause->path.callers[0] ?: cause->path.call);
	}
	phrase_add_cause_in_general(&writer->field, causes, cause);
	add_field(writer);
	buf_printf(&writer->row, "%" PRIu64 "\n", part->ns);
}

static void write_rows(void *context, const struct causes *causes, const struct item *item)
{
	struct writer *writer = context;
	writer->row.size = 0;
	add_item(writer, item);
	size_t common_size = writer->row.size;
	vec_foreach (part, &item->parts) {
		writer->row.size = common_size;
		buf_printf(&writer->row, "%td,", part - item->parts.items + 1);
		add_part(writer, causes, part);
		fwrite(writer->row.data, 1, writer->row.size, writer->out);
		writer->rows++;
	}
}

uint64_t csv_write(FILE *out, const struct trace *trace, const struct explain_options *options)
{
	struct writer writer = { out, trace, options->filter->frames,
				 .sites.stacks = &trace->stacks };
	fputs(HEADING, out);
	items_visit(trace, options, write_rows, &writer);
	wait_sites_deinit(&writer.sites);
	buf_deinit(&writer.row);
	buf_deinit(&writer.field);
	buf_deinit(&writer.safe);
	return writer.rows;
}
