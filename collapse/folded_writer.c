#include "collapse/folded_writer.h"

#include "base/alloc.h"

static void add_frame(struct buf *out, const char *text)
{
	buf_add_char(out, ';');
	buf_add_string(out, text);
}

static void add_stack(struct buf *out, const struct stacks *stacks, uint32_t id, bool leaf_first)
{
	struct stack stack = stacks_get(stacks, id);
	for (size_t i = 0; i < stack.count; i++) {
		uint32_t frame = stack.frames[leaf_first ? stack.count - 1 - i : i];
		buf_add_char(out, ';');
		buf_add(out, stacks_frame(stacks, frame).text, stacks_text_size(stacks, frame));
	}
}

static bool has_wake(const struct link *link)
{
	return link->is_hop || chain_end_is_interrupt(link->end);
}

/* The frame after a link's stacks, or NULL. */
static const char *last_frame(const struct chains *chains, const struct link *link)
{
	return link->is_hop ? chains_name(chains, link->waker) : chain_ends[link->end].label;
}

static void add_link(struct buf *out, const struct chains *chains, const struct link *link)
{
	add_stack(out, &chains->stacks, link->stack, false);
	if (has_wake(link)) {
		add_frame(out, "--");
		add_stack(out, &chains->stacks, link->wake_stack, true);
	}
	const char *last = last_frame(chains, link);
	if (last)
		add_frame(out, last);
	if (link->next)
		add_frame(out, "--");
}

static uint64_t stack_bytes(const struct stacks *stacks, uint32_t id)
{
	struct stack stack = stacks_get(stacks, id);
	uint64_t bytes = stack.count;
	for (size_t i = 0; i < stack.count; i++)
		bytes += stacks_text_size(stacks, stack.frames[i]);
	return bytes;
}

uint64_t folded_link_bytes(const struct chains *chains, const struct link *link)
{
	uint64_t bytes = stack_bytes(&chains->stacks, link->stack);
	if (has_wake(link))
		bytes += FOLDED_SEPARATOR_BYTES + stack_bytes(&chains->stacks, link->wake_stack);
	const char *last = last_frame(chains, link);
	return bytes + (last ? 1 + strlen(last) : 0) + (link->is_hop ? FOLDED_SEPARATOR_BYTES : 0);
}

uint64_t folded_line_bytes(uint64_t text_bytes, uint64_t value)
{
	uint64_t bytes = value ? text_bytes + strlen(" \n") : 0;
	for (; value; value /= 10)
		bytes++;
	return bytes;
}

void folded_add_line(struct buf *out, const struct chains *chains, const struct line *line)
{
	buf_add_string(out, chains_name(chains, line->thread));
	for (uint32_t id = line->link; id; id = chains->links.items[id].next)
		add_link(out, chains, &chains->links.items[id]);
}

struct part {
	size_t offset, size;
};

/*
 * The text can be far larger than the chains, so no whole line is ever spelled out in memory. A
 * line is sorted and written as a list of parts: the name of its thread, and then each of its
 * links. Each different part is spelled only once.
 */
struct speller {
	const struct chains *chains;
	struct buf text;
	struct part *parts; /* by link */
	struct buf value;   /* the end of the line that is being written */
};

/* A position in the text of a line. */
struct spelling {
	const char *text; /* what is left of the current part */
	size_t size;
	uint32_t next; /* the link that comes after that part, or 0 */
};

static void spell_links(struct speller *speller)
{
	const struct chains *chains = speller->chains;
	CLEANUP(interner_deinit) struct interner shapes = { 0 };
	AUTO_FREE struct part *by_shape = xcalloc(chains->links.count, sizeof(*by_shape));
	speller->parts = xcalloc(chains->links.count, sizeof(*speller->parts));
	buf_reserve(&speller->text, 0);
	for (size_t id = 1; id < chains->links.count; id++) {
		struct link link = chains->links.items[id];
		link.next = link.next != 0;
		struct part *part = &by_shape[intern(&shapes, &link, sizeof(link))];
		if (!part->size) {
			part->offset = speller->text.size;
			add_link(&speller->text, chains, &link);
			part->size = speller->text.size - part->offset;
		}
		speller->parts[id] = *part;
	}
}

static struct spelling spell(const struct speller *speller, const struct line *line)
{
	const struct interner *names = &speller->chains->names;
	return (struct spelling){ interned_string(names, line->thread),
				  interned_size(names, line->thread), line->link };
}

/* Moves on to the next part if the current one is used up. False at the end of the line. */
static bool refill(const struct speller *speller, struct spelling *spelling)
{
	while (!spelling->size && spelling->next) {
		struct part part = speller->parts[spelling->next];
		*spelling = (struct spelling){ speller->text.data + part.offset, part.size,
					       speller->chains->links.items[spelling->next].next };
	}
	return spelling->size;
}

/* Neighbours in the order mostly begin with the same parts, whose text need not be looked at. */
static void skip_equal_parts(const struct speller *speller, struct spelling *a, struct spelling *b)
{
	const struct link *links = speller->chains->links.items;
	a->size = b->size = 0;
	while (a->next && b->next &&
	       !memcmp(&speller->parts[a->next], &speller->parts[b->next], sizeof(struct part))) {
		a->next = links[a->next].next;
		b->next = links[b->next].next;
	}
}

static int compare_lines(const void *first, const void *second, void *speller)
{
	struct spelling a = spell(speller, first), b = spell(speller, second);
	if (a.text == b.text)
		skip_equal_parts(speller, &a, &b);
	for (;;) {
		bool more_a = refill(speller, &a), more_b = refill(speller, &b);
		if (!more_a || !more_b)
			return more_a - more_b;
		size_t size = a.size < b.size ? a.size : b.size;
		int order = a.text == b.text ? 0 : memcmp(a.text, b.text, size);
		if (order)
			return order;
		a = (struct spelling){ a.text + size, a.size - size, a.next };
		b = (struct spelling){ b.text + size, b.size - size, b.next };
	}
}

static void write_line(FILE *out, struct speller *speller, const struct line *line, uint64_t value)
{
	for (struct spelling rest = spell(speller, line); refill(speller, &rest); rest.size = 0)
		fwrite_unlocked(rest.text, 1, rest.size, out);
	speller->value.size = 0;
	buf_add_char(&speller->value, ' ');
	buf_add_decimal(&speller->value, value);
	buf_add_char(&speller->value, '\n');
	fwrite_unlocked(speller->value.data, 1, speller->value.size, out);
}

size_t folded_write(FILE *out, const struct chains *chains, uint64_t unit_ns)
{
	size_t count = chains->lines.count, written = 0;
	if (!count)
		return 0;
	struct speller speller = { .chains = chains };
	spell_links(&speller);
	AUTO_FREE struct line *lines = xmemdup(chains->lines.items, count * sizeof(*lines));
	qsort_r(lines, count, sizeof(*lines), compare_lines, &speller);

	for (size_t i = 0; i < count && !ferror(out); i++) {
		if (i + 1 < count && compare_lines(&lines[i], &lines[i + 1], &speller) == 0) {
			lines[i + 1].ns += lines[i].ns;
		} else if (lines[i].ns >= unit_ns) {
			write_line(out, &speller, &lines[i], lines[i].ns / unit_ns);
			written++;
		}
	}
	buf_deinit(&speller.text);
	buf_deinit(&speller.value);
	free(speller.parts);
	return written;
}
