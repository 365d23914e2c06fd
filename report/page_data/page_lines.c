#include "report/page_data/page_lines.h"

#include "base/alloc.h"
#include "base/json_writer.h"
#include "report/page_data/packed.h"
#include "report/picture/painter.h"

static uint32_t add_piece(struct line_store *store, struct profile_line boxes)
{
	VEC(uint32_t) runs = { 0 };
	for (size_t start = 0, end = 1; end <= boxes.count; end++) {
		if (end < boxes.count && boxes_role(&store->boxes, boxes.frames[end]) ==
						 boxes_role(&store->boxes, boxes.frames[start]))
			continue;
		vec_push(&runs, intern(&store->runs, boxes.frames + start,
				       (end - start) * sizeof(uint32_t)));
		start = end;
	}
	uint32_t piece = intern(&store->pieces, runs.items, runs.count * sizeof(uint32_t));
	vec_deinit(&runs);
	return piece;
}

static uint32_t add_tail(struct line_store *store, uint32_t piece, uint32_t rest)
{
	struct map_entry *entry = map_slot(&store->tail_ids, map_pair(piece, rest));
	if (!entry->value) {
		entry->value = store->tail_ids.count;
		packed_add(&store->tails, piece);
		packed_add(&store->tails, rest ? entry->value - rest : 0);
	}
	return entry->value;
}

/* Returns the tail of each link that a line uses. The caller frees them. */
static uint32_t *add_links(struct line_store *store, const struct chains *chains,
			   enum box_role stack_role)
{
	uint32_t *tails = xcalloc(chains->links.count + 1, sizeof(*tails));
	vec_foreach (line, &chains->lines)
		for (uint32_t id = line->link; id && !tails[id]; id = chains->links.items[id].next)
			tails[id] = 1;

	struct painter *painter = painter_create(&store->boxes, stack_role);
	CLEANUP(interner_deinit) struct interner steps = { 0 };
	VEC(uint32_t) pieces = { 0 }; /* by step */
	for (uint32_t id = 1; id < chains->links.count; id++) {
		if (!tails[id])
			continue;
		struct link step = chains->links.items[id];
		step.next = 0;
		uint32_t *piece = vec_slot(&pieces, intern(&steps, &step, sizeof(step)));
		*piece = *piece ?: add_piece(store, paint_link(painter, chains, &step));
		tails[id] = add_tail(store, *piece, tails[chains->links.items[id].next]);
	}
	vec_deinit(&pieces);
	painter_destroy(painter);
	return tails;
}

void line_set_add_chains(struct line_set *set, struct line_store *store,
			 const struct chains *chains, const uint32_t *tags,
			 enum box_role stack_role, uint32_t bin_count)
{
	AUTO_FREE uint32_t *tails = add_links(store, chains, stack_role);
	AUTO_FREE uint32_t *threads = xcalloc(interner_count(&chains->names), sizeof(*threads));
	AUTO_FREE uint32_t *places = xcalloc(chains->lines.count + 1, sizeof(*places));
	CLEANUP(map_deinit) struct map known = { 0 };
	for (size_t i = 0; i < chains->lines.count; i++) {
		const struct line *line = &chains->lines.items[i];
		if (!threads[line->thread]) {
			uint32_t box = boxes_add(&store->boxes, BOX_THREAD,
						 chains_name(chains, line->thread));
			threads[line->thread] =
				add_piece(store, (struct profile_line){ &box, 1, 0 });
		}
		uint32_t tail = add_tail(store, threads[line->thread], tails[line->link]);
		struct map_entry *entry = map_slot(&known, map_pair(tail, tags[i]));
		if (!entry->value) {
			vec_push(&set->lines, (struct page_line){ tail, tags[i], 0 });
			entry->value = set->lines.count;
		}
		places[i] = entry->value - 1;
	}
	vec_foreach (time, &chains->bin_times)
		vec_push(&set->times, (struct bin_time){ places[time->line], time->bin, time->ns });
	bin_times_merge(&set->times, set->lines.count, bin_count);
}

void line_set_add_profile(struct line_set *set, struct line_store *store,
			  const struct profile *lines, uint32_t tag)
{
	for (uint32_t i = 0; i < profile_line_count(lines); i++) {
		struct profile_line line = profile_line(lines, i);
		vec_push(&set->lines,
			 (struct page_line){ add_tail(store, add_piece(store, line), 0), tag,
					     line.value });
	}
}

void line_set_coarsen(struct line_set *set, uint32_t factor, uint32_t bin_count)
{
	vec_foreach (time, &set->times)
		time->bin /= factor;
	bin_times_merge(&set->times, set->lines.count, bin_count);
}

size_t line_set_count_times(const struct line_set *set, uint32_t factor)
{
	size_t count = 0;
	vec_foreach (time, &set->times)
		count += time == set->times.items || time->line != time[-1].line ||
			 time->bin / factor != time[-1].bin / factor;
	return count;
}

/* Each time is a number for its bin, and its ns. That number is odd for a line's first. */
static void add_times(struct buf *out, const bin_time_vec *times)
{
	CLEANUP(buf_deinit) struct buf packed = { 0 };
	vec_foreach (time, times) {
		bool is_first = time == times->items || time->line != time[-1].line;
		packed_add(&packed,
			   is_first ? 2 * time->bin + 1 : 2 * (time->bin - time[-1].bin - 1));
		packed_add(&packed, time->ns);
	}
	json_string(out, "times", buf_string(&packed));
}

void line_set_add_json(struct buf *out, const char *key, const struct line_set *set)
{
	CLEANUP(buf_deinit) struct buf packed = { 0 };
	uint32_t previous = 0;
	vec_foreach (line, &set->lines) {
		/* Tails are mostly made in the order of their lines. */
		packed_add(&packed, line->tail > previous ? 2 * (line->tail - previous) - 1
							  : 2 * (previous - line->tail));
		packed_add(&packed, line->tag);
		previous = line->tail;
	}
	json_break_line(out);
	json_begin_object(out, key);
	json_string(out, "lines", buf_string(&packed));
	if (set->times.count) {
		add_times(out, &set->times);
	} else {
		json_begin_array(out, "values");
		vec_foreach (line, &set->lines)
			json_double(out, NULL, line->value);
		json_end_array(out);
	}
	json_end_object(out);
}

void line_set_deinit(struct line_set *set)
{
	vec_deinit(&set->lines);
	vec_deinit(&set->times);
}

/* Each list is its length and then its items. */
static void add_lists(struct buf *out, const char *key, const struct interner *lists)
{
	CLEANUP(buf_deinit) struct buf packed = { 0 };
	for (uint32_t id = 0; id < interner_count(lists); id++) {
		const uint32_t *items = interned_data(lists, id);
		size_t count = interned_size(lists, id) / sizeof(*items);
		packed_add(&packed, count);
		for (size_t i = 0; i < count; i++)
			packed_add(&packed, items[i]);
	}
	json_break_line(out);
	json_string(out, key, buf_string(&packed));
}

void line_store_add_json(struct buf *out, struct line_store *store)
{
	json_break_line(out);
	json_begin_array(out, "boxes");
	for (uint32_t id = 0; id < boxes_count(&store->boxes); id++) {
		struct box box =
			id ? boxes_get(&store->boxes, id) : (struct box){ BOX_PLAIN, "", "" };
		json_begin_array(out, NULL);
		json_uint(out, NULL, box.role);
		json_string(out, NULL, box.gloss);
		json_string(out, NULL, box.name);
		json_end_array(out);
	}
	json_end_array(out);
	add_lists(out, "runs", &store->runs);
	add_lists(out, "pieces", &store->pieces);
	json_break_line(out);
	json_string(out, "tails", buf_string(&store->tails));
}

void line_store_deinit(struct line_store *store)
{
	boxes_deinit(&store->boxes);
	interner_deinit(&store->runs);
	interner_deinit(&store->pieces);
	map_deinit(&store->tail_ids);
	buf_deinit(&store->tails);
}
