#include "report/picture/svg.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "explain/render/screen.h"
#include "report/picture/assets.h"

enum {
	WIDTH = 1200,
	MARGIN = 12,
	INNER_WIDTH = WIDTH - 2 * MARGIN,
	TOP = 100,
	ROW_HEIGHT = 19,
	MOST_CELLS = 12000, /* that the script gets, unless more are wide enough to be drawn */
	PADDING = 4,
};

/* These are in pixels. */
static const double least_width = 1;
static const double least_row_width = 8;
static const double letter_width = 7.25; /* of any monospaced font at 12px */

/*
 * A box in its place. It stands for the sorted lines from `first` to `end`, which agree down to it.
 */
struct cell {
	size_t first, end;
	size_t row;   /* 0 is the root, which has no box */
	size_t above; /* the index of that cell */
	double offset, value;
	bool branches; /* whether it is visibly narrower than the cell above */
};

struct graph {
	const struct svg_options *options;
	const struct boxes *boxes;
	VEC(struct profile_line) lines; /* they hold boxes */
	double total, role_totals[BOX_ROLE_COUNT];
	VEC(struct cell) cells; /* row by row, with many that only a zoom shows */
	double least_value;     /* of a cell */
	bool *is_left_out;      /* by box: whether it lies beneath the cells in any line */
};

static int compare_lines(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->frames[i] != b->frames[i])
			return COMPARE(a->frames[i], b->frames[i]);
	return COMPARE(a->count, b->count);
}

static int widest_first(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;
	return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->first, b->first);
}

static double pixels(const struct graph *graph, double value)
{
	return value / graph->total * INNER_WIDTH;
}

static void note_left_out(struct graph *graph, const struct cell *cell)
{
	for (size_t line = cell->first; line < cell->end; line++)
		for (size_t i = cell->row - 1; i < graph->lines.items[line].count; i++)
			graph->is_left_out[graph->lines.items[line].frames[i]] = true;
}

static void place_children(struct graph *graph, size_t index)
{
	struct cell above = graph->cells.items[index];
	const struct profile_line *lines = graph->lines.items;
	size_t start = graph->cells.count, depth = above.row;
	size_t next = above.first;
	while (next < above.end && lines[next].count == depth) /* these lines stop here */
		next++;
	while (next < above.end) {
		struct cell cell = { .first = next, .row = depth + 1, .above = index };
		while (next < above.end &&
		       lines[next].frames[depth] == lines[cell.first].frames[depth])
			cell.value += lines[next++].value;
		cell.end = next;
		cell.branches = cell.value < 0.99 * above.value;
		if (cell.value >= graph->least_value)
			vec_push(&graph->cells, cell);
		else if (graph->is_left_out)
			note_left_out(graph, &cell);
	}
	struct cell *children = graph->cells.items + start;
	size_t count = graph->cells.count - start;
	vec_qsort(children, count, sizeof(*children), widest_first);
	for (size_t i = 0; i < count; i++)
		children[i].offset =
			i ? children[i - 1].offset + children[i - 1].value : above.offset;
}

static void add_lines(struct graph *graph, const struct profile *lines)
{
	for (uint32_t i = 0; i < profile_line_count(lines); i++) {
		vec_push(&graph->lines, profile_line(lines, i));
		graph->total += profile_line(lines, i).value;
	}
	boxes_sum_roles(graph->boxes, lines, graph->role_totals);
}

/* Gives up, and returns false, once there are more than `most` cells. */
static bool try_to_place(struct graph *graph, size_t most)
{
	graph->cells.count = 0;
	if (graph->lines.count)
		vec_push(&graph->cells,
			 (struct cell){ .end = graph->lines.count, .value = graph->total });
	for (size_t i = 0; i < graph->cells.count && graph->cells.count <= most; i++)
		place_children(graph, i);
	return graph->cells.count <= most;
}

static void place_cells(struct graph *graph)
{
	vec_sort(&graph->lines, compare_lines);
	double drawn_value = graph->total / INNER_WIDTH * least_width;
	if (graph->lines.count > MOST_CELLS || !try_to_place(graph, MOST_CELLS)) {
		graph->least_value = drawn_value;
		for (int tries = 0; tries < 4 && try_to_place(graph, MOST_CELLS / 3); tries++)
			graph->least_value /= 3;
	}
	graph->is_left_out = xcalloc(boxes_count(graph->boxes), sizeof(bool));
	try_to_place(graph, SIZE_MAX);
}

static bool is_wide(const struct graph *graph, const struct cell *cell)
{
	return pixels(graph, cell->value) >= least_width;
}

/* Last rows that hold only slivers would make a tall and empty picture, so they do not count. */
static size_t count_rows(const struct graph *graph)
{
	size_t rows = 0;
	double value = 0;
	vec_foreach (cell, &graph->cells) {
		value = cell->row && cell[-1].row == cell->row ? value : 0;
		value += is_wide(graph, cell) ? cell->value : 0;
		rows = pixels(graph, value) >= least_row_width ? cell->row + 1 : rows;
	}
	return rows;
}

static uint32_t box_of(const struct graph *graph, const struct cell *cell)
{
	return cell->row ? graph->lines.items[cell->first].frames[cell->row - 1] : 0;
}

static struct short_text value_text(double value, uint64_t unit_ns)
{
	double ns = value * (double)unit_ns;
	if (unit_ns && ns < 1e19)
		return text_duration((uint64_t)ns);
	if (!unit_ns && value < 1e19 && value == (double)(uint64_t)value)
		return text_count((uint64_t)value);
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.10g%s", unit_ns ? ns : value,
		 unit_ns ? " ns" : "");
	return text;
}

/* Cuts `text` to `room` columns, and marks a cut with dots. Returns how many columns are spare. */
static size_t shorten(struct buf *text, size_t room)
{
	size_t columns = 0, fits = 0;
	for (size_t i = 0; i < text->size; i++) {
		unsigned char byte = text->data[i];
		if ((byte & 0xc0) == 0x80)
			continue;
		if (columns < room)
			fits = i;
		columns += byte >= 0xe3 ? 2 : 1; /* from U+3000, most letters are wide */
	}
	if (columns <= room)
		return room - columns;
	text->size = fits;
	buf_add_string(text, "…");
	return 0;
}

static void add_cell(struct buf *out, const struct graph *graph, const struct cell *cell)
{
	struct box box = { BOX_PLAIN, "", "all" };
	if (cell->row)
		box = boxes_get(graph->boxes, box_of(graph, cell));
	CLEANUP(buf_deinit) struct buf label = { 0 };
	buf_printf(&label, "%s%s%s", box.gloss, *box.gloss ? " " : "", box.name);
	struct short_text value = value_text(cell->value, graph->options->unit_ns);
	double x = MARGIN + pixels(graph, cell->offset), width = pixels(graph, cell->value);
	size_t y = TOP + cell->row * ROW_HEIGHT;

	buf_printf(out, "<g class=\"%s\"><title>",
		   cell->row ? box_role_infos[box.role].name : "all");
	text_add_xml(out, buf_string(&label));
	buf_printf(out, " (%s, %.2f%%)</title>", value.text, 100 * width / INNER_WIDTH);
	buf_printf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>", x, y,
		   width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
	double room = (width - 2 * PADDING) / letter_width;
	if (room >= 3) {
		size_t spare = shorten(&label, (size_t)room);
		buf_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + PADDING, y + 13);
		text_add_xml(out, buf_string(&label));
		buf_add_string(out, "</text>");
		/* A value that only repeats the one above it would be clutter. */
		bool is_news = !cell->row || cell->branches || box_role_infos[box.role].ends_chain;
		if (is_news && spare > strlen(value.text) + 1)
			buf_printf(out, "<text x=\"%.1f\" y=\"%zu\" text-anchor=\"end\">%s</text>",
				   x + width - 1 - PADDING, y + 13, value.text);
	}
	buf_add_string(out, "</g>\n");
}

static void add_legend(struct buf *out, const double role_totals[BOX_ROLE_COUNT])
{
	double x = MARGIN;
	for (enum box_role role = 0; role < BOX_ROLE_COUNT; role++) {
		const struct box_role_info *info = &box_role_infos[role];
		if (role_totals[role] == 0 || !info->legend)
			continue;
		buf_printf(out,
			   "<rect class=\"%s\" x=\"%.0f\" y=\"59\" width=\"11\" height=\"11\" "
			   "rx=\"2\"/><text x=\"%.0f\" y=\"68\">%s</text>\n",
			   info->name, x, x + 16, info->legend);
		x += 34 + letter_width * (double)strlen(info->legend);
	}
}

static void add_heading(struct buf *out, const char *style, int y, const char *text)
{
	buf_printf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, MARGIN, y);
	text_add_xml(out, text);
	buf_add_string(out, "</text>\n");
}

/* Whatever would make the picture mislead if it went unsaid. */
static void add_remarks(struct buf *out, const struct graph *graph, double idle, bool draws_idle)
{
	const struct svg_options *options = graph->options;
	double shortened = graph->role_totals[BOX_MORE_WAITS];
	CLEANUP(buf_deinit) struct buf text = { 0 };
	if (*options->filters)
		buf_printf(&text, "; filtered with %s", options->filters);
	if (idle > 0)
		buf_printf(&text, "; idle waits %s: %s", draws_idle ? "included" : "set aside",
			   value_text(idle, options->unit_ns).text);
	if (shortened > 0)
		buf_printf(&text, "; time in shortened chains: %s",
			   screen_percent(shortened, graph->total).text);
	if (text.size)
		add_heading(out, "quiet", 88, buf_string(&text) + strlen("; "));
}

/* report/page/svg.js describes this. */
static void add_data(struct buf *out, const struct graph *graph)
{
	CLEANUP(buf_deinit) struct buf json = { 0 };
	json_begin_object(&json, NULL);
	json_uint(&json, "unit_ns", graph->options->unit_ns);
	json_begin_object(&json, "sizes");
	json_uint(&json, "top", TOP);
	json_uint(&json, "row", ROW_HEIGHT);
	json_uint(&json, "margin", MARGIN);
	json_uint(&json, "padding", PADDING);
	json_double(&json, "letter", letter_width);
	json_end_object(&json);
	json_begin_array(&json, "boxes");
	for (uint32_t id = 0; id < boxes_count(graph->boxes); id++) {
		struct box box =
			id ? boxes_get(graph->boxes, id) : (struct box){ BOX_PLAIN, "", "all" };
		json_begin_array(&json, NULL);
		json_string(&json, NULL, id ? box_role_infos[box.role].name : "all");
		json_string(&json, NULL, box.gloss);
		json_string(&json, NULL, box.name);
		json_uint(&json, NULL, graph->is_left_out[id]);
		json_end_array(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "cells");
	vec_foreach (cell, &graph->cells) {
		json_uint(&json, NULL, box_of(graph, cell));
		json_uint(&json, NULL, cell->above);
		json_double(&json, NULL, cell->value);
	}
	json_end_array(&json);
	json_end_object(&json);
	buf_add_string(out, "<metadata id=\"data\">");
	text_add_xml(out, buf_string(&json));
	buf_add_string(out, "</metadata>\n");
}

void svg_add_flame_graph(struct buf *out, const struct boxes *boxes, const struct box_lines *lines,
			 const struct svg_options *options)
{
	struct graph graph = { .options = options, .boxes = boxes };
	bool draws_idle = box_lines_show_idle(options->keep_idle, lines->busy.total);
	add_lines(&graph, &lines->busy);
	if (draws_idle)
		add_lines(&graph, &lines->idle);
	place_cells(&graph);
	size_t rows = count_rows(&graph), height = TOP + rows * ROW_HEIGHT + MARGIN;

	buf_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"canvas\" width=\"%d\" "
		"height=\"%zu\" viewBox=\"0 0 %d %zu\" preserveAspectRatio=\"xMinYMin\">\n<style>\n"
		"%s%s</style>\n<rect width=\"100%%\" height=\"100%%\" rx=\"6\"/>\n",
		WIDTH, height, WIDTH, height, asset_svg_styles,
		graph.role_totals[BOX_MORE_WAITS] > 0 ? asset_more_waits_colours : "");
	add_heading(out, "title", 26, options->title);
	add_heading(out, "quiet", 45, options->subtitle);
	add_legend(out, graph.role_totals);
	add_remarks(out, &graph, lines->idle.total, draws_idle);
	buf_add_string(out, "<g id=\"boxes\">\n");
	vec_foreach (cell, &graph.cells)
		if (cell->row < rows && is_wide(&graph, cell))
			add_cell(out, &graph, cell);
	buf_add_string(out, "</g>\n");
	add_data(out, &graph);
	buf_printf(out, "<script><![CDATA[\n%sstartSvg();\n]]></script>\n</svg>\n",
		   asset_svg_script);

	vec_deinit(&graph.lines);
	vec_deinit(&graph.cells);
	free(graph.is_left_out);
}
