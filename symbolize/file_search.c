#include "symbolize/file_search.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "symbolize/cache.h"
#include "symbolize/debuginfod.h"
#include "symbolize/hex.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum {
	CHECKSUM_STEP = 1 << 18,
};

/* One search: what proves a match, and the best match so far. */
struct search {
	const struct search_paths *paths;
	bool for_dwarf; /* go on until a match has DWARF */
	struct build_id id;
	uint64_t size, mtime_ns;
	bool has_checksum;
	uint32_t checksum;

	struct elf_image *found;
	enum file_trouble trouble;
};

static bool has_checksum(const struct elf_image *image, uint32_t wanted)
{
	AUTO_FREE char *chunk = xmalloc(CHECKSUM_STEP);
	uint32_t checksum = 0;
	for (uint64_t at = 0; at < image->size; at += CHECKSUM_STEP) {
		size_t size = image->size - at < CHECKSUM_STEP ? image->size - at : CHECKSUM_STEP;
		if (!elf_image_read(image, chunk, size, at))
			return false;
		checksum = libdeflate_crc32(checksum, chunk, size);
	}
	return checksum == wanted;
}

static bool matches(const struct search *search, const struct elf_image *image)
{
	if (search->id.size && image->build_id.size)
		return build_id_equal(&search->id, &image->build_id);
	if (search->has_checksum)
		return has_checksum(image, search->checksum);
	/* tar and scp -p keep only whole seconds. */
	return !search->id.size && search->size && image->size == search->size &&
	       (image->mtime_ns == search->mtime_ns ||
		image->mtime_ns == search->mtime_ns - search->mtime_ns % NS_PER_S);
}

static bool is_finished(const struct search *search)
{
	return search->found && (!search->for_dwarf || elf_image_has_dwarf(search->found));
}

/* A file with DWARF is better than one with only a symbol table, and that than one with neither. */
static int usefulness(const struct elf_image *image)
{
	if (!image)
		return -1;
	return 2 * elf_image_has_dwarf(image) + !!elf_image_section_of_type(image, SHT_SYMTAB);
}

/* Keeps `image` if it matches and is better than what was found so far. Else destroys it. */
static void consider(struct search *search, struct elf_image *image)
{
	if (!image)
		return;
	if (usefulness(image) <=
	    (search->for_dwarf && !search->found ? 0 : usefulness(search->found))) {
		elf_image_destroy(image);
	} else if (!matches(search, image)) {
		search->trouble = FILE_DIFFERS;
		elf_image_destroy(image);
	} else {
		elf_image_destroy(search->found);
		search->found = image;
	}
}

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
							   const char *format, ...)
{
	if (is_finished(search))
		return;
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return;
	struct elf_image *image = elf_image_open(path);
	if (!image && search->trouble == FILE_MISSING && (errno == ENOEXEC || errno == EACCES))
		search->trouble = errno == EACCES ? FILE_FORBIDDEN : FILE_DAMAGED;
	consider(search, image);
}

typedef VEC(char *) path_list;

static void path_list_deinit(path_list *paths)
{
	vec_foreach (path, paths)
		free(*path);
	vec_deinit(paths);
}

static path_list debug_dirs(const struct search_paths *paths)
{
	path_list dirs = { 0 };
	for (size_t i = 0; i < paths->debug_dir_count; i++)
		vec_push(&dirs, xstrdup(paths->debug_dirs[i]));
	if (paths->sysroot)
		vec_push(&dirs, xasprintf("%s" SYSTEM_DEBUG_DIR, paths->sysroot));
	vec_push(&dirs, xstrdup(SYSTEM_DEBUG_DIR));
	return dirs;
}

/* Tries DIR/.build-id/ab/cdef, DIR/PATH and DIR/NAME, each with `suffix`, in every debug folder. */
static void try_debug_dirs(struct search *search, const char *path, const char *suffix)
{
	CLEANUP(path_list_deinit) path_list dirs = debug_dirs(search->paths);
	CLEANUP(buf_deinit) struct buf id = { 0 };
	hex_add_bytes(&id, search->id.bytes, search->id.size);
	vec_foreach (dir, &dirs) {
		if (id.size)
			try_path(search, "%s/.build-id/%.2s/%s%s", *dir, id.data,
				 buf_string(&id) + 2, suffix);
		try_path(search, "%s/%s%s", *dir, path, suffix);
		try_path(search, "%s/%s%s", *dir, basename(path), suffix);
	}
}

static void try_as_recorded(struct search *search, const char *path)
{
	if (search->paths->sysroot)
		try_path(search, "%s/%s", search->paths->sysroot, path);
	try_path(search, "%s", path);
}

/* The path of `name` in the folder of `path`. */
static char *path_beside(const char *path, const char *name)
{
	if (name[0] == '/')
		return xstrdup(name);
	return xasprintf("%.*s%s", (int)(basename(path) - path), path, name);
}

static void try_debug_link(struct search *search, const char *path, const char *link)
{
	AUTO_FREE char *beside = path_beside(path, link);
	AUTO_FREE char *hidden_name = xasprintf(".debug/%s", link);
	AUTO_FREE char *hidden = path_beside(path, hidden_name);
	try_as_recorded(search, beside);
	try_as_recorded(search, hidden);
	try_debug_dirs(search, beside, "");
}

/* `program` is NULL if only its build id is known. */
static struct elf_image *find_debug(const struct elf_image *program, const struct build_id *id,
				    const char *path, const struct search_paths *paths)
{
	struct search search = { .paths = paths, .for_dwarf = true, .id = *id };
	const char *link = program ? dwelf_elf_gnu_debuglink(program->elf, &search.checksum) : NULL;
	search.has_checksum = link;
	if (!link && !id->size)
		return NULL;
	try_debug_dirs(&search, path, ".debug");
	if (link)
		try_debug_link(&search, path, link);
	AUTO_FREE char *beside = xasprintf("%s.debug", path);
	try_as_recorded(&search, beside);
	try_debug_dirs(&search, path, ""); /* a copy that was never stripped */
	if (!is_finished(&search))
		consider(&search, debuginfod_debug_file(id));
	return search.found;
}

struct elf_image *file_search_debug(const struct elf_image *program, const char *path,
				    const struct search_paths *paths)
{
	return find_debug(program, &program->build_id, path, paths);
}

struct elf_image *file_search_shared(const struct elf_image *debug, const char *path,
				     const struct search_paths *paths)
{
	const Elf_Data *link = elf_section_bytes(elf_image_section(debug, ".gnu_debugaltlink"));
	const char *name = link ? link->d_buf : NULL;
	const char *end = link ? memchr(name, '\0', link->d_size) : NULL;
	if (!end)
		return NULL;
	struct search search = { .paths = paths,
				 .id = build_id_from(end + 1, link->d_size - (end + 1 - name)) };
	AUTO_FREE char *real_path = debug->path ? realpath(debug->path, NULL) : NULL;
	AUTO_FREE char *linked = path_beside(real_path ?: path, name);
	try_as_recorded(&search, linked);
	const char *in_debug_dir = strstr(name, "/.dwz/");
	try_debug_dirs(&search, in_debug_dir ?: name, "");
	try_debug_dirs(&search, name, ".debug");
	if (!search.found)
		consider(&search, debuginfod_debug_file(&search.id));
	return search.found;
}

static struct elf_image *find_program(const struct capture_file *recorded, struct search *search)
{
	try_as_recorded(search, recorded->path);
	struct elf_image *copy = search->found ? NULL : elf_image_from_fd(cache_find(recorded));
	if (copy)
		copy->mtime_ns = search->mtime_ns; /* its name in the cache vouches for that */
	consider(search, copy);
	try_debug_dirs(search, recorded->path, "");
	/* A debug file has the program's addresses, but not its file offsets. */
	if (!search->found && recorded->kind != CAPTURE_FILE_UNREAD)
		search->found = find_debug(NULL, &search->id, recorded->path, search->paths);
	if (!search->found)
		consider(search, debuginfod_program(&search->id));
	return search->found;
}

struct elf_image *file_search_recorded(const struct capture_file *recorded,
				       const struct search_paths *paths, enum file_trouble *trouble)
{
	struct search search = { .paths = paths,
				 .id = build_id_from(recorded->build_id, recorded->build_id_size),
				 .size = recorded->size,
				 .mtime_ns = recorded->mtime_ns,
				 .trouble = FILE_MISSING };
	*trouble = FILE_UNIDENTIFIED;
	if (!search.id.size && !search.size)
		return NULL;
	struct elf_image *found = find_program(recorded, &search);
	*trouble = search.trouble;
	return found;
}
