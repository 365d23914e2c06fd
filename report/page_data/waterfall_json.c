#include "report/page_data/waterfall_json.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "explain/render/object_text.h"
#include "explain/render/party_text.h"
#include "explain/render/phrases.h"
#include "report/page_data/packed.h"
#include "report/picture/boxes.h"
#include "trace/brief.h"

enum {
	MOST_FRAMES = 16 /* of a stack, from its leaf */
};

/* A long stay at the end of the path says most about a process's title. */
static uint32_t name_of(struct waterfall_writer *writer, const struct waterfall_row *row)
{
	const struct trace *trace = writer->trace;
	appearance_vec moments = { 0 };
	vec_push(&moments, row->first);
	vec_foreach (slice, &row->slices) {
		uint64_t ns = slice->end_ns - slice->start_ns, middle_ns = slice->start_ns + ns / 2;
		vec_push(&moments, (struct appearance){
					   row->first.thread,
					   thread_span_at(&trace->threads.items[row->first.thread],
							  middle_ns),
					   middle_ns, ns });
	}
	struct party party = party_find(trace, &moments);
	vec_deinit(&moments);
	CLEANUP(buf_deinit) struct buf name = { 0 };
	party_text_add(&name, trace, &party, PARTY_ANY);
	return intern(&writer->texts, name.data, name.size);
}

/* `names` is by row, and 0 until one is needed. Only the row of other threads has any. */
static void add_slices(struct buf *out, struct waterfall_writer *writer,
		       const struct waterfall *waterfall, const waterfall_slice_vec *slices,
		       uint32_t *names)
{
	CLEANUP(buf_deinit) struct buf packed = { 0 };
	uint64_t last_ns = waterfall->time.start_ns;
	vec_foreach (slice, slices) {
		packed_add(&packed, slice->start_ns - last_ns);
		packed_add(&packed, slice->end_ns - slice->start_ns);
		packed_add(&packed,
			   2 * intern(&writer->doings, &slice->doing, sizeof(slice->doing)) +
				   (slice->longest_ns > 0));
		if (names && !names[slice->row])
			names[slice->row] = name_of(writer, &waterfall->rows.items[slice->row]);
		packed_add(&packed, names ? names[slice->row] : 0);
		last_ns = slice->end_ns;
	}
	json_string(out, "slices", buf_string(&packed));
}

static void add_rows(struct buf *out, struct waterfall_writer *writer,
		     const struct waterfall *waterfall)
{
	uint64_t others_ns = 0;
	size_t others = 0;
	json_begin_array(out, "rows");
	vec_foreach (row, &waterfall->rows) {
		if (row->place >= waterfall->own_places) {
			others_ns += row->own_ns;
			others += row->own_ns > 0;
			continue;
		}
		json_begin_object(out, NULL);
		json_string(out, "name", interned_string(&writer->texts, name_of(writer, row)));
		json_uint(out, "own_ns", row->own_ns);
		add_slices(out, writer, waterfall, &row->slices, NULL);
		json_end_object(out);
	}
	if (others) {
		AUTO_FREE char *name =
			xasprintf("%zu other thread%s", others, others > 1 ? "s" : "");
		AUTO_FREE uint32_t *names = xcalloc(waterfall->rows.count, sizeof(*names));
		json_begin_object(out, NULL);
		json_string(out, "name", name);
		json_uint(out, "own_ns", others_ns);
		add_slices(out, writer, waterfall, &waterfall->others, names);
		json_end_object(out);
	}
	json_end_array(out);
}

/* Each is a phase, its start and its end. Between them the request waited for its client. */
static void add_phases(struct buf *out, const struct sockets *sockets,
		       const struct request *request)
{
	const struct leg *leg = &sockets->legs.items[request->first_leg],
			 *end = leg + request->leg_count;
	json_begin_array(out, "phases");
	for (; leg < end; leg++) {
		json_begin_array(out, NULL);
		json_uint(out, NULL, leg->phase);
		json_uint(out, NULL, leg->start_ns - request->start_ns);
		while (leg + 1 < end && leg[1].phase == leg->phase &&
		       leg[1].start_ns == leg->end_ns)
			leg++;
		json_uint(out, NULL, leg->end_ns - request->start_ns);
		json_end_array(out);
	}
	json_end_array(out);
}

void waterfall_json_add(struct buf *out, struct waterfall_writer *writer,
			const struct waterfall *waterfall, const struct request *request)
{
	json_begin_object(out, "waterfall");
	json_uint(out, "start_ns", waterfall->time.start_ns - writer->trace->start_ns);
	json_uint(out, "ns", waterfall->time.end_ns - waterfall->time.start_ns);
	add_rows(out, writer, waterfall);
	json_begin_array(out, "wakes");
	vec_foreach (wake, &waterfall->wakes) {
		json_begin_array(out, NULL);
		json_uint(out, NULL, wake->time_ns - waterfall->time.start_ns);
		json_uint(out, NULL, waterfall->rows.items[wake->from].place);
		json_uint(out, NULL, waterfall->rows.items[wake->to].place);
		json_end_array(out);
	}
	json_end_array(out);
	if (request)
		add_phases(out, &writer->trace->sockets, request);
	json_end_object(out);
}

static void add_title(struct buf *out, const struct waterfall_writer *writer,
		      const struct doing *doing)
{
	if (doing->flags & SPAN_NOT_STARTED) {
		buf_add_string(out, "not started yet");
	} else if (doing->flags & SPAN_PUT_ASIDE) {
		buf_add_string(out, "keeping the request aside");
	} else if (doing->state == SPAN_ASLEEP) {
		struct wait_site site = wait_site_of_stack(&writer->trace->stacks, doing->stack);
		if (site.label && site.class != WAIT_NAP)
			buf_printf(out, "waiting for %s", site.label);
		else
			buf_add_string(out, "asleep");
		buf_add_string(out, site.path.call ? " in " : "");
		phrase_add_call_path(out, &site.path);
	} else {
		buf_add_string(out, doing->limit ? "throttled by a CPU quota"
						 : chain_ends[doing->end].state);
	}
}

static void add_detail(struct buf *out, const struct trace *trace, const struct doing *doing)
{
	if (doing->state != SPAN_ASLEEP || doing->flags & SPAN_NOT_STARTED)
		return;
	if (doing->object) {
		buf_add_string(out, "on ");
		object_text_add(out, &trace->objects.items[doing->object]);
		buf_add_string(out, ", ");
	}
	if (doing->end == CHAIN_END_NONE)
		buf_printf(out, "%s %s", doing->flags & SPAN_HELD ? "held by" : "woken by",
			   trace->names.items[doing->waker_name].raw);
	else
		buf_printf(out, "woken by %s", chain_ends[doing->end].waker ?: "nothing");
}

struct frame_list {
	struct waterfall_writer *writer;
	VEC(uint32_t) texts;
};

static void add_frame(void *context, struct frame frame)
{
	struct frame_list *list = context;
	if (list->writer->frames ==
	    (frame.flags & FRAME_KERNEL ? FILTER_USER_FRAMES : FILTER_KERNEL_FRAMES))
		return;
	AUTO_FREE char *text = *frame.source ? xasprintf("%s (%s)", frame.text, frame.source)
					     : xstrdup(frame.text);
	vec_push(&list->texts, intern_string(&list->writer->texts, text));
}

static void add_stack(struct buf *out, struct waterfall_writer *writer, uint32_t id)
{
	struct stack stack = stacks_get(&writer->trace->stacks, id);
	AUTO_FREE struct frame *frames = xcalloc(stack.count + 1, sizeof(*frames));
	for (size_t i = 0; i < stack.count; i++)
		frames[i] = stacks_frame(&writer->trace->stacks, stack.frames[i]);
	struct frame_list list = { .writer = writer };
	brief_frames(frames, stack.count, add_frame, &list);
	for (size_t i = 0; i < list.texts.count && i <= MOST_FRAMES; i++)
		json_uint(out, NULL,
			  i < MOST_FRAMES ? list.texts.items[list.texts.count - 1 - i]
					  : intern_string(&writer->texts, "…"));
	vec_deinit(&list.texts);
}

static void add_doing(struct buf *out, struct waterfall_writer *writer, const struct doing *doing)
{
	CLEANUP(buf_deinit) struct buf title = { 0 }, detail = { 0 };
	add_title(&title, writer, doing);
	add_detail(&detail, writer->trace, doing);
	json_begin_array(out, NULL);
	json_uint(out, NULL,
		  doing->end == CHAIN_END_NONE ? BOX_SLEEP : box_role_of_end(doing->end));
	json_uint(out, NULL, intern(&writer->texts, title.data, title.size));
	json_uint(out, NULL, intern(&writer->texts, detail.data, detail.size));
	add_stack(out, writer, doing->stack);
	json_end_array(out);
}

void waterfall_json_finish(struct buf *out, struct waterfall_writer *writer)
{
	json_break_line(out);
	json_begin_array(out, "doings");
	for (uint32_t id = 1; id < interner_count(&writer->doings); id++)
		add_doing(out, writer, interned_data(&writer->doings, id));
	json_end_array(out);
	json_break_line(out);
	json_begin_array(out, "texts");
	for (uint32_t id = 0; id < interner_count(&writer->texts); id++)
		json_string(out, NULL, interned_string(&writer->texts, id));
	json_end_array(out);
	interner_deinit(&writer->doings);
	interner_deinit(&writer->texts);
}
