#include "symbolize/jit_map.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/regular_file.h"
#include "symbolize/hex.h"

enum {
	CHUNK_SIZE = 1 << 18,
	PROBE_SIZE = 512,
	/* Code is indexed by its start, in buckets no smaller than itself: 1 KB, 16 KB ... 4 GB. */
	LEVELS = 7,
	SMALLEST_BUCKET_BITS = 10,
	BUCKET_STEP_BITS = 4,
	MAX_CANDIDATES = 1 << 14,
};

enum {
	DUMP_MAGIC = 0x4A695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_ARCH_TIMESTAMP = 1,
	DUMP_PREFIX_SIZE = 16,
	DUMP_LOAD_SIZE = 56,
	DUMP_CODE_LOAD = 0,
	DUMP_CODE_MOVE = 1,
};

enum format {
	FORMAT_UNKNOWN,
	FORMAT_PERF_MAP,
	FORMAT_DUMP,
	FORMAT_UNTIMED_DUMP,
	FORMAT_DAMAGED,
};

/* One named piece of generated code. It appeared at some time between after_ns and by_ns. */
struct code {
	uint64_t start, after_ns, by_ns;
	uint32_t size, name;
	uint32_t next; /* the index, plus 1, of the next code in its bucket */
};

struct jit_map {
	VEC(struct code) codes; /* in the order written */
	struct map buckets;
	struct interner names;
	struct map dump_names; /* by jitdump's code index */
	bool full;             /* later names were dropped, so earlier ones may be stale */
	uint64_t full_ns;

	enum format format;
	struct stat status;
	uint64_t offset;          /* of the first byte not yet used */
	uint64_t probe;           /* a hash of some of the bytes used, to notice a rewrite */
	bool in_long_line;        /* `offset` is in a line whose start has been used */
	uint64_t changed_ns;      /* the last reading that found something new */
	uint64_t read_ns;         /* the last reading */
	uint64_t after_ns, by_ns; /* for the lines being read */
};

struct jit_map *jit_map_create(void)
{
	return xcalloc(1, sizeof(struct jit_map));
}

void jit_map_destroy(struct jit_map *map)
{
	if (!map)
		return;
	vec_deinit(&map->codes);
	map_deinit(&map->buckets);
	map_deinit(&map->dump_names);
	interner_deinit(&map->names);
	free(map);
}

static unsigned bucket_bits(unsigned level)
{
	return SMALLEST_BUCKET_BITS + level * BUCKET_STEP_BITS;
}

static uint64_t bucket_key(unsigned level, uint64_t number)
{
	return number * 8 + level;
}

/* `stamp_ns` is 0 if the file does not tell. */
static void add_code(struct jit_map *map, uint64_t start, uint64_t size, uint32_t name,
		     uint64_t stamp_ns)
{
	if (!size || size > UINT32_MAX || start + size < start)
		return;
	struct code code = {
		start, stamp_ns ?: map->after_ns, stamp_ns ?: map->by_ns, size, name, 0
	};
	if (map->codes.count == JIT_MAX_SYMBOLS || map->names.stored_size > JIT_MAX_NAMES_SIZE) {
		map->full = true;
		map->full_ns = code.after_ns;
		return;
	}
	unsigned level = 0;
	while (size > UINT64_C(1) << bucket_bits(level))
		level++;
	struct map_entry *bucket =
		map_slot(&map->buckets, bucket_key(level, start >> bucket_bits(level)));
	code.next = bucket->value;
	vec_push(&map->codes, code);
	bucket->value = map->codes.count;
}

static uint32_t add_name(struct jit_map *map, const char *text, size_t room)
{
	size_t length = strnlen(text, room < JIT_MAX_NAME_LENGTH ? room : JIT_MAX_NAME_LENGTH);
	return intern(&map->names, text, length);
}

/* Takes a number and the blanks that must follow it. */
static bool take_hex_field(struct slice *line, uint64_t *value)
{
	if (!hex_take(line, value) || slice_empty(*line) || !is_space(*line->start))
		return false;
	*line = slice_trim_start(*line);
	return true;
}

/* A line of a perf map reads "START SIZE NAME". */
static void add_line(struct jit_map *map, struct slice line)
{
	slice_take_last(&line, "\r");
	slice_take(&line, "\xef\xbb\xbf");
	line = slice_trim_start(line);
	uint64_t start, size;
	if (take_hex_field(&line, &start) && take_hex_field(&line, &size) && !slice_empty(line) &&
	    *line.start)
		add_code(map, start, size, add_name(map, line.start, slice_size(line)), 0);
}

/* Returns how many bytes it used. */
static uint64_t parse_lines(struct jit_map *map, const char *chunk, size_t size, bool ends_line)
{
	const char *line = chunk, *limit = chunk + size;
	for (const char *end; !map->full && (end = memchr(line, '\n', limit - line));
	     line = end + 1) {
		if (!map->in_long_line)
			add_line(map, (struct slice){ line, end });
		map->in_long_line = false;
	}
	if (map->full || line == limit || (!ends_line && limit - line < CHUNK_SIZE))
		return line - chunk;
	if (!map->in_long_line)
		add_line(map, (struct slice){ line, limit });
	map->in_long_line = true;
	return size;
}

static void add_dump_record(struct jit_map *map, uint32_t type, uint64_t stamp_ns,
			    struct cursor body)
{
	cursor_bytes(&body, 16); /* pid, tid and vma */
	uint64_t old_start = type == DUMP_CODE_MOVE ? cursor_uint(&body, 8) : 0;
	uint64_t start = cursor_uint(&body, 8), size = cursor_uint(&body, 8);
	uint64_t index = cursor_uint(&body, 8);
	if (body.failed)
		return;
	if (type == DUMP_CODE_MOVE) {
		add_code(map, old_start, size, 0, stamp_ns);
		add_code(map, start, size, map_get(&map->dump_names, index), stamp_ns);
	} else if (size && size <= UINT32_MAX && start + size > start) {
		uint32_t name = add_name(map, (const char *)body.at, cursor_left(&body));
		map_slot(&map->dump_names, index)->value = name;
		add_code(map, start, size, name, stamp_ns);
	}
}

/* Returns how many bytes it used, which may be more than `size`: machine code is skipped. */
static uint64_t parse_dump(struct jit_map *map, const char *chunk, size_t size)
{
	uint64_t used = 0;
	while (used + DUMP_PREFIX_SIZE <= size && !map->full) {
		struct cursor record = cursor_over(chunk + used, size - used);
		uint32_t type = cursor_uint(&record, 4), total = cursor_uint(&record, 4);
		uint64_t stamp_ns = cursor_uint(&record, 8);
		size_t wanted = DUMP_LOAD_SIZE + JIT_MAX_NAME_LENGTH;
		if (total < wanted)
			wanted = total;
		if (total < DUMP_PREFIX_SIZE)
			map->format = FORMAT_DAMAGED;
		if (total < DUMP_PREFIX_SIZE || used + wanted > size)
			break;
		if (type == DUMP_CODE_LOAD || type == DUMP_CODE_MOVE)
			add_dump_record(map, type, map->format == FORMAT_DUMP ? stamp_ns : 0,
					cursor_over(record.at, wanted - DUMP_PREFIX_SIZE));
		used += total;
	}
	return used;
}

/* Returns the size of the header. */
static uint64_t find_format(struct jit_map *map, const char *chunk, size_t size)
{
	struct cursor header = cursor_over(chunk, size);
	if (cursor_uint(&header, 4) != DUMP_MAGIC) {
		map->format = header.failed ? FORMAT_UNKNOWN : FORMAT_PERF_MAP;
		return 0;
	}
	cursor_bytes(&header, 4); /* version */
	uint32_t header_size = cursor_uint(&header, 4);
	cursor_bytes(&header, 20); /* machine, padding, pid and time */
	uint64_t flags = cursor_uint(&header, 8);
	if (header.failed)
		return 0;
	map->format = flags & DUMP_ARCH_TIMESTAMP ? FORMAT_UNTIMED_DUMP : FORMAT_DUMP;
	if (header_size < DUMP_HEADER_SIZE)
		map->format = FORMAT_DAMAGED;
	return header_size;
}

static void read_new_bytes(struct jit_map *map, int fd, uint64_t file_size, bool is_last)
{
	AUTO_FREE char *chunk = xmalloc(CHUNK_SIZE);
	while (map->offset < file_size && map->format != FORMAT_DAMAGED && !map->full) {
		uint64_t left = file_size - map->offset, used;
		size_t size = left < CHUNK_SIZE ? left : CHUNK_SIZE;
		if (!regular_file_read(fd, chunk, size, map->offset))
			return;
		if (map->format == FORMAT_UNKNOWN) {
			map->offset = find_format(map, chunk, size);
			if (map->format == FORMAT_UNKNOWN)
				return;
			continue;
		}
		if (map->format != FORMAT_PERF_MAP)
			used = parse_dump(map, chunk, size);
		else
			used = parse_lines(map, chunk, size, is_last && size == left);
		/* No text is this long a run of NULs: do not spend seconds on a sparse file. */
		if (used == CHUNK_SIZE && map->in_long_line && !chunk[0])
			map->format = FORMAT_DAMAGED;
		if (!used)
			return;
		map->offset += used;
	}
}

/* Hashes the first and the last bytes that were used, which tells a rewritten file. */
static uint64_t probe_used_bytes(const struct jit_map *map, int fd)
{
	uint64_t end = map->status.st_size;
	if (map->offset < end)
		end = map->offset;
	size_t size = end < PROBE_SIZE ? end : PROBE_SIZE;
	char bytes[2 * PROBE_SIZE];
	if (!regular_file_read(fd, bytes, size, 0) ||
	    !regular_file_read(fd, bytes + size, size, end - size))
		return 0;
	return hash_bytes(bytes, 2 * size);
}

/* The latest time, on the monotonic clock, at which the file's new lines can have been written. */
static uint64_t written_by(const struct stat *status, uint64_t after_ns, uint64_t now_ns)
{
	uint64_t written_ns = regular_file_mtime_ns(status) + FILE_TIME_SLACK_NS;
	uint64_t realtime_ns = clock_ns(CLOCK_REALTIME);
	uint64_t age_ns = realtime_ns > written_ns ? realtime_ns - written_ns : 0;
	return age_ns < now_ns - after_ns ? now_ns - age_ns : after_ns + 1;
}

static bool read_file(struct jit_map *map, int fd, uint64_t now_ns, bool is_last)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size > JIT_MAX_FILE_SIZE)
		return false;
	map->after_ns = map->read_ns;
	map->read_ns = now_ns;
	bool same_file = status.st_dev == map->status.st_dev && status.st_ino == map->status.st_ino;
	bool grew = status.st_size > map->status.st_size;
	bool touched = status.st_size != map->status.st_size ||
		       regular_file_mtime_ns(&status) != regular_file_mtime_ns(&map->status);
	if (same_file && !touched && !is_last)
		return false;
	if (!same_file || (touched && (!grew || probe_used_bytes(map, fd) != map->probe))) {
		/* It was rewritten, so any line may date from as early as the last change. */
		map->after_ns = map->changed_ns;
		map->format = FORMAT_UNKNOWN;
		map->offset = 0;
		map->in_long_line = false;
	}
	map->by_ns = written_by(&status, map->after_ns, now_ns);
	size_t known = map->codes.count;
	bool was_full = map->full;
	map->status = status;
	read_new_bytes(map, fd, status.st_size, is_last);
	map->probe = probe_used_bytes(map, fd);
	if (map->codes.count > known)
		map->changed_ns = now_ns;
	return map->codes.count > known || map->full != was_full;
}

bool jit_map_read(struct jit_map *map, int fd, uint64_t now_ns)
{
	return read_file(map, fd, now_ns, false);
}

bool jit_map_read_last(struct jit_map *map, int fd, uint64_t now_ns)
{
	return read_file(map, fd, now_ns, true);
}

/* A set of codes: the first of them, and whether any other has a different name. */
struct group {
	const struct code *code;
	bool mixed;
};

/* The codes at an address, by when they appeared: before, during or after the time asked about. */
struct candidates {
	const struct code *before; /* only the last of those counts, as it replaced the others */
	struct group during, later;
	size_t count;
};

static void group_add(struct group *group, const struct code *code)
{
	if (!group->code)
		group->code = code;
	group->mixed |= group->code->name != code->name;
}

static void collect_candidates(const struct jit_map *map, uint64_t key, uint64_t address,
			       uint64_t first_ns, uint64_t last_ns, struct candidates *found)
{
	const struct code *code;
	for (uint32_t i = map_get(&map->buckets, key); i && ++found->count < MAX_CANDIDATES;
	     i = code->next) {
		code = &map->codes.items[i - 1];
		if (address - code->start >= code->size)
			continue;
		if (code->by_ns <= first_ns) {
			if (!found->before || code > found->before)
				found->before = code;
		} else if (code->after_ns <= last_ns) {
			group_add(&found->during, code);
		} else if (code->after_ns != code->by_ns) {
			group_add(&found->later, code);
		}
	}
}

bool jit_map_find(const struct jit_map *map, uint64_t address, uint64_t first_ns, uint64_t last_ns,
		  struct jit_symbol *symbol)
{
	struct candidates found = { 0 };
	for (unsigned level = 0; level < LEVELS; level++) {
		uint64_t number = address >> bucket_bits(level);
		collect_candidates(map, bucket_key(level, number), address, first_ns, last_ns,
				   &found);
		if (number)
			collect_candidates(map, bucket_key(level, number - 1), address, first_ns,
					   last_ns, &found);
	}
	if (found.before)
		group_add(&found.during, found.before);
	/* Later lines count if there are no others, as a runtime may list its code late. */
	struct group best = found.during.code ? found.during : found.later;
	if (!best.code || best.mixed || !best.code->name || found.count >= MAX_CANDIDATES ||
	    (map->full && last_ns >= map->full_ns))
		return false;
	*symbol = (struct jit_symbol){ interned_string(&map->names, best.code->name),
				       best.code->start };
	return true;
}
