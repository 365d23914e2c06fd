#include "report/picture/svg.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "report/picture/assets.h"

enum {
	WIDTH = 1200,
	MARGIN = 12,
	INNER_WIDTH = WIDTH - 2 * MARGIN,
	TOP = 80,
	ROW_HEIGHT = 18,
	PADDING = 4,
};

static const double least_width = 1;
static const double least_row_width = 8;
static const double letter_width = 6.65; /* of any monospaced font at 11px */

/* Lines `first` to `end` of the sorted ones, which have the same boxes down to this one. */
struct cell {
	size_t first, end;
	size_t row; /* 0 is the root, which has no box */
	double offset, value;
	bool branches; /* it is visibly narrower than the cell above */
};

struct picture {
	const struct svg_options *options;
	struct painter painter;
	struct profile painted; /* its stacks hold boxes */
	VEC(struct profile_line) lines;
	VEC(struct cell) cells; /* row by row */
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

static double pixels(const struct picture *picture, double value)
{
	return value / picture->painted.total * INNER_WIDTH;
}

static void place_children(struct picture *picture, struct cell above)
{
	const struct profile_line *lines = picture->lines.items;
	size_t start = picture->cells.count, depth = above.row;
	size_t next = above.first + (lines[above.first].count == depth);
	while (next < above.end) {
		struct cell cell = { .first = next, .row = depth + 1 };
		while (next < above.end &&
		       lines[next].frames[depth] == lines[cell.first].frames[depth])
			cell.value += lines[next++].value;
		cell.end = next;
		cell.branches = cell.value < 0.99 * above.value;
		if (pixels(picture, cell.value) >= least_width)
			vec_push(&picture->cells, cell);
	}
	struct cell *children = picture->cells.items + start;
	size_t count = picture->cells.count - start;
	vec_qsort(children, count, sizeof(*children), widest_first);
	for (size_t i = 0; i < count; i++)
		children[i].offset =
			i ? children[i - 1].offset + children[i - 1].value : above.offset;
}

static void paint_lines(struct picture *picture, const struct profile *profile)
{
	struct painter *painter = &picture->painter;
	painter_start(painter, profile, picture->options->stack_role);
	for (uint32_t i = 0; i < profile_line_count(profile); i++) {
		struct profile_line line = profile_line(profile, i);
		painter_paint(painter, line);
		profile_add(&picture->painted, painter->line.items, painter->line.count,
			    line.value);
	}
}

static void place_cells(struct picture *picture)
{
	for (uint32_t i = 0; i < profile_line_count(&picture->painted); i++)
		vec_push(&picture->lines, profile_line(&picture->painted, i));
	vec_sort(&picture->lines, compare_lines);

	if (picture->lines.count)
		vec_push(&picture->cells, (struct cell){ .end = picture->lines.count,
							 .value = picture->painted.total });
	for (size_t i = 0; i < picture->cells.count; i++)
		place_children(picture, picture->cells.items[i]);
}

/* Last rows that hold only slivers would make a tall and empty picture. */
static void drop_tails(struct picture *picture)
{
	while (picture->cells.count) {
		size_t first = picture->cells.count, row = vec_last(&picture->cells)->row;
		double value = 0;
		while (first && picture->cells.items[first - 1].row == row)
			value += picture->cells.items[--first].value;
		if (pixels(picture, value) >= least_row_width)
			return;
		picture->cells.count = first;
	}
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

/* Cuts `text` to `room` columns, with dots if any is lost. Returns how many are left over. */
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

static void add_cell(struct buf *out, const struct picture *picture, const struct cell *cell)
{
	const struct painter *painter = &picture->painter;
	uint32_t box = cell->row ? picture->lines.items[cell->first].frames[cell->row - 1] : 0;
	const char *gloss = box ? box_gloss(painter, box) : "";
	CLEANUP(buf_deinit) struct buf label = { 0 };
	buf_printf(&label, "%s%s%s", gloss, *gloss ? " " : "",
		   box ? box_name(painter, box) : "all");
	struct short_text value = value_text(cell->value, picture->options->unit_ns);
	double x = MARGIN + pixels(picture, cell->offset), width = pixels(picture, cell->value);
	size_t y = TOP + cell->row * ROW_HEIGHT;

	buf_printf(out, "<g class=\"%s\"><title>",
		   box ? role_infos[box_role(painter, box)].name : "all");
	text_add_xml(out, buf_string(&label));
	buf_printf(out, " (%s, %.2f%%)</title>", value.text, 100 * width / INNER_WIDTH);
	buf_printf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>", x, y,
		   width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
	double room = (width - 2 * PADDING) / letter_width;
	if (room >= 3) {
		size_t spare = shorten(&label, (size_t)room);
		buf_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + PADDING, y + 12);
		text_add_xml(out, buf_string(&label));
		buf_add_string(out, "</text>");
		bool is_news = !box || cell->branches || box_role(painter, box) >= ROLE_CPU;
		if (is_news && spare > strlen(value.text) + 1)
			buf_printf(out, "<text x=\"%.1f\" y=\"%zu\" text-anchor=\"end\">%s</text>",
				   x + width - 1 - PADDING, y + 12, value.text);
	}
	buf_add_string(out, "</g>\n");
}

static void add_legend(struct buf *out, const struct painter *painter)
{
	bool used[ROLE_COUNT] = { 0 };
	for (uint32_t box = 1; box < interner_count(&painter->boxes); box++)
		used[box_role(painter, box)] = true;
	double x = MARGIN;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct role_info *info = &role_infos[role];
		if (!used[role] || !info->legend)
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

void svg_add_flame_graph(struct buf *out, const struct picture_lines *lines,
			 const struct svg_options *options)
{
	struct picture picture = { .options = options };
	bool draws_idle = options->keep_idle || lines->busy.total == 0;
	paint_lines(&picture, &lines->busy);
	if (draws_idle)
		paint_lines(&picture, &lines->idle);
	place_cells(&picture);
	drop_tails(&picture);
	size_t rows = picture.cells.count ? vec_last(&picture.cells)->row + 1 : 0;
	size_t height = TOP + rows * ROW_HEIGHT + MARGIN;

	buf_printf(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"canvas\" width=\"%d\" "
		   "height=\"%zu\" viewBox=\"0 0 %d %zu\">\n<style>\n"
		   "text { fill: currentColor; font: 11px Menlo, Consolas, monospace; }\n"
		   ".title { font: bold 17px sans-serif; }\n.quiet { font: 12px sans-serif; }\n"
		   "%s</style>\n<rect width=\"100%%\" height=\"100%%\" rx=\"6\"/>\n",
		   WIDTH, height, WIDTH, height, asset_colours);
	add_heading(out, "title", 26, options->title);
	add_heading(out, "quiet", 45, options->subtitle);
	add_legend(out, &picture.painter);
	if (lines->idle.total > 0)
		buf_printf(
			out,
			"<text class=\"quiet\" x=\"%d\" y=\"68\" text-anchor=\"end\">idle waits %s: %s</text>\n",
			WIDTH - MARGIN, draws_idle ? "included" : "set aside",
			value_text(lines->idle.total, options->unit_ns).text);
	vec_foreach (cell, &picture.cells)
		add_cell(out, &picture, cell);
	buf_add_string(out, "</svg>\n");

	painter_deinit(&picture.painter);
	profile_deinit(&picture.painted);
	vec_deinit(&picture.lines);
	vec_deinit(&picture.cells);
}
