#include "symbolize/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/slice.h"
#include "base/text.h"
#include "base/vec.h"

enum {
	READ_SIZE = 1 << 16,
	SMALLEST_PAGE = 4096,
};

/* Every line bounds the symbol before it, whatever its type. */
struct entry {
	uint64_t address;
	const char *name, *module;
	char type;
};

struct kallsyms {
	struct buf text;
	VEC(struct entry) entries; /* by address, then in the file's order */
};

/* "ADDRESS TYPE NAME[\t[MODULE]]", ended by a NUL at `end`. */
static bool parse_line(char *line, char *end, struct entry *entry)
{
	struct slice text = { line, end };
	if (!slice_take_hex(&text, &entry->address))
		return false;
	const char *at = text.start;
	if (end - at < 4 || at[0] != ' ' || at[2] != ' ')
		return false;
	entry->type = at[1];
	entry->name = at + 3;
	entry->module = "";
	if (end[-1] == '\r')
		*--end = '\0';
	char *bracket = end[-1] == ']' ? strchr(entry->name, '[') : NULL;
	if (bracket) {
		bracket[-1] = end[-1] = '\0';
		entry->module = bracket + 1;
	}
	/* Assemblers' labels and arm64's mapping symbols lie inside functions. */
	return entry->name[0] && entry->name != bracket && entry->name[0] != '$' &&
	       entry->name[0] != '.';
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

/* The kernel's own symbols come sorted. Only modules' need it, and what they lie among. */
static void sort_entries(struct entry *entries, size_t count)
{
	size_t sorted = 1;
	while (sorted < count && entries[sorted - 1].address <= entries[sorted].address)
		sorted++;
	uint64_t lowest = UINT64_MAX;
	for (size_t i = sorted; i < count; i++)
		if (entries[i].address < lowest)
			lowest = entries[i].address;
	while (sorted > 0 && sorted < count && entries[sorted - 1].address > lowest)
		sorted--;
	if (sorted < count)
		vec_qsort(entries + sorted, count - sorted, sizeof(*entries), compare_entries);
}

static struct kallsyms *index_text(struct buf text)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));
	buf_add_char(&text, '\n');
	kallsyms->text = text;
	for (char *line = text.data, *end; line < text.data + text.size; line = end + 1) {
		end = rawmemchr(line, '\n');
		*end = '\0';
		struct entry entry;
		if (parse_line(line, end, &entry))
			vec_push(&kallsyms->entries, entry);
	}
	sort_entries(kallsyms->entries.items, kallsyms->entries.count);
	return kallsyms;
}

struct kallsyms *kallsyms_parse(const char *text, size_t size)
{
	struct buf copy = { 0 };
	buf_add(&copy, text, size);
	return index_text(copy);
}

struct kallsyms *kallsyms_load(struct error *err)
{
	AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	struct buf text = { 0 };
	while (fd >= 0) {
		ssize_t size = read(fd, buf_reserve(&text, READ_SIZE), READ_SIZE);
		if (size == 0)
			return index_text(text);
		if (size > 0)
			text.size += size;
		else if (errno != EINTR)
			break;
	}
	error_format_errno(err, "cannot read kernel names from /proc/kallsyms");
	buf_deinit(&text);
	return NULL;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	buf_deinit(&kallsyms->text);
	vec_deinit(&kallsyms->entries);
	free(kallsyms);
}

bool kallsyms_hidden(const struct kallsyms *kallsyms)
{
	return !kallsyms->entries.count || vec_last(&kallsyms->entries)->address == 0;
}

static bool is_text(const struct entry *entry)
{
	return (entry->type | 0x20) == 't' || (entry->type | 0x20) == 'w';
}

static bool is_function(const struct entry *entry)
{
	static const char *const markers[] = { "_text",      "_stext",     "_etext",
					       "_sinittext", "_einittext", "__pi__text" };
	const char *name = entry->name;
	if (!is_text(entry) || strcmp(entry->module, "bpf") == 0)
		return false;
	if (name[0] != '_')
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (strcmp(name, markers[i]) == 0)
			return false;
	return !text_starts_with(name, "__pfx_") && !text_starts_with(name, "__cfi_") &&
	       !text_ends_with(name, "_text_start") && !text_ends_with(name, "_text_end") &&
	       !text_ends_with(name, "_thunk_start") && !text_ends_with(name, "_thunk_end");
}

/* Lower is better: a system call's native name, a global one, few underscores. */
static size_t alias_rank(const struct entry *entry)
{
	const char *name = entry->name;
	if (text_starts_with(name, "__x64_sys_") || text_starts_with(name, "__arm64_sys_"))
		return 0;
	bool generic = text_starts_with(name, "__pi_") || strcmp(name, "init_module") == 0 ||
		       strcmp(name, "cleanup_module") == 0;
	return 1 + 4096 * generic + 256 * (entry->type != 'T') + strspn(name, "_");
}

/* The index of the first entry above `address`. */
static size_t first_above(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t low = 0, high = kallsyms->entries.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (kallsyms->entries.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* `next` is the index of the first entry above this one. */
static struct kernel_symbol describe(const struct kallsyms *kallsyms, const struct entry *entry,
				     size_t next)
{
	const struct entry *after =
		next < kallsyms->entries.count ? &kallsyms->entries.items[next] : NULL;
	uint64_t end = after ? after->address : UINT64_MAX;
	uint64_t room = SMALLEST_PAGE - entry->address % SMALLEST_PAGE;
	if (!entry->address)
		room = 0;
	else if (after && is_text(after) && strcmp(after->module, entry->module) == 0)
		room = UINT64_MAX;
	if (end - entry->address > room)
		end = entry->address + room;
	return (struct kernel_symbol){ entry->address, end, entry->name, entry->module };
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	const struct entry *entries = kallsyms->entries.items, *best = NULL;
	size_t next = first_above(kallsyms, address);
	if (!next || !entries[next - 1].address)
		return false;
	for (size_t i = next; i-- > 0 && entries[i].address == entries[next - 1].address;) {
		if (strcmp(entries[i].name, "_etext") == 0)
			return false;
		if (is_function(&entries[i]) &&
		    (!best || alias_rank(&entries[i]) <= alias_rank(best)))
			best = &entries[i];
	}
	if (!best)
		return false;
	*symbol = describe(kallsyms, best, next);
	return address < symbol->end;
}

bool kallsyms_next(const struct kallsyms *kallsyms, size_t *position, struct kernel_symbol *symbol)
{
	while (*position < kallsyms->entries.count) {
		const struct entry *entry = &kallsyms->entries.items[(*position)++];
		if (!is_function(entry))
			continue;
		bool alone =
			*position == kallsyms->entries.count || entry[1].address != entry->address;
		*symbol = describe(kallsyms, entry,
				   alone ? *position : first_above(kallsyms, entry->address));
		return true;
	}
	return false;
}
