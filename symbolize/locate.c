#include "symbolize/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "elf/image.h"
#include "symbolize/cache.h"
#include "symbolize/debuginfod.h"
#include "symbolize/hex.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum {
	CHECKSUM_STEP = 1 << 18,
};

/* One search: what proves a match, and the best match so far. */
struct hunt {
	const struct search_paths *search;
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

static bool matches(const struct hunt *hunt, const struct elf_image *image)
{
	if (hunt->id.size && image->build_id.size)
		return build_id_equal(&hunt->id, &image->build_id);
	if (hunt->has_checksum)
		return has_checksum(image, hunt->checksum);
	/* tar and scp -p keep only whole seconds. */
	return !hunt->id.size && hunt->size && image->size == hunt->size &&
	       (image->mtime_ns == hunt->mtime_ns ||
		image->mtime_ns == hunt->mtime_ns - hunt->mtime_ns % NS_PER_S);
}

static bool is_over(const struct hunt *hunt)
{
	return hunt->found && (!hunt->for_dwarf || elf_image_has_dwarf(hunt->found));
}

static int worth(const struct elf_image *image)
{
	if (!image)
		return -1;
	return 2 * elf_image_has_dwarf(image) + !!elf_image_section_of_type(image, SHT_SYMTAB);
}

/* Takes `image` over. */
static void consider(struct hunt *hunt, struct elf_image *image)
{
	if (!image)
		return;
	if (worth(image) <= (hunt->for_dwarf && !hunt->found ? 0 : worth(hunt->found))) {
		elf_image_destroy(image);
	} else if (!matches(hunt, image)) {
		hunt->trouble = FILE_DIFFERS;
		elf_image_destroy(image);
	} else {
		elf_image_destroy(hunt->found);
		hunt->found = image;
	}
}

__attribute__((format(printf, 2, 3))) static void try_path(struct hunt *hunt, const char *format,
							   ...)
{
	if (is_over(hunt))
		return;
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return;
	struct elf_image *image = elf_image_open(path);
	if (!image && hunt->trouble == FILE_MISSING && (errno == ENOEXEC || errno == EACCES))
		hunt->trouble = errno == EACCES ? FILE_FORBIDDEN : FILE_DAMAGED;
	consider(hunt, image);
}

typedef VEC(char *) path_list;

static void path_list_deinit(path_list *paths)
{
	vec_foreach (path, paths)
		free(*path);
	vec_deinit(paths);
}

static path_list debug_dirs(const struct search_paths *search)
{
	path_list dirs = { 0 };
	for (size_t i = 0; i < search->debug_dir_count; i++)
		vec_push(&dirs, xstrdup(search->debug_dirs[i]));
	if (search->sysroot)
		vec_push(&dirs, xasprintf("%s" SYSTEM_DEBUG_DIR, search->sysroot));
	vec_push(&dirs, xstrdup(SYSTEM_DEBUG_DIR));
	return dirs;
}

/* Tries DIR/.build-id/ab/cdef, DIR/PATH and DIR/NAME, each with `suffix`, in every debug folder. */
static void try_debug_dirs(struct hunt *hunt, const char *path, const char *suffix)
{
	CLEANUP(path_list_deinit) path_list dirs = debug_dirs(hunt->search);
	CLEANUP(buf_deinit) struct buf id = { 0 };
	hex_add_bytes(&id, hunt->id.bytes, hunt->id.size);
	vec_foreach (dir, &dirs) {
		if (id.size)
			try_path(hunt, "%s/.build-id/%.2s/%s%s", *dir, id.data, buf_string(&id) + 2,
				 suffix);
		try_path(hunt, "%s/%s%s", *dir, path, suffix);
		try_path(hunt, "%s/%s%s", *dir, basename(path), suffix);
	}
}

static void try_as_recorded(struct hunt *hunt, const char *path)
{
	if (hunt->search->sysroot)
		try_path(hunt, "%s/%s", hunt->search->sysroot, path);
	try_path(hunt, "%s", path);
}

/* The path of `name` in the folder of `path`. */
static char *path_beside(const char *path, const char *name)
{
	if (name[0] == '/')
		return xstrdup(name);
	return xasprintf("%.*s%s", (int)(basename(path) - path), path, name);
}

static void try_debug_link(struct hunt *hunt, const char *path, const char *link)
{
	AUTO_FREE char *beside = path_beside(path, link);
	AUTO_FREE char *hidden_name = xasprintf(".debug/%s", link);
	AUTO_FREE char *hidden = path_beside(path, hidden_name);
	try_as_recorded(hunt, beside);
	try_as_recorded(hunt, hidden);
	try_debug_dirs(hunt, beside, "");
}

/* `program` is NULL if only its build id is known. */
static struct elf_image *find_debug(const struct elf_image *program, const struct build_id *id,
				    const char *path, const struct search_paths *search)
{
	struct hunt hunt = { .search = search, .for_dwarf = true, .id = *id };
	const char *link = program ? dwelf_elf_gnu_debuglink(program->elf, &hunt.checksum) : NULL;
	hunt.has_checksum = link;
	if (!link && !id->size)
		return NULL;
	try_debug_dirs(&hunt, path, ".debug");
	if (link)
		try_debug_link(&hunt, path, link);
	AUTO_FREE char *beside = xasprintf("%s.debug", path);
	try_as_recorded(&hunt, beside);
	try_debug_dirs(&hunt, path, ""); /* a copy that was never stripped */
	if (!is_over(&hunt))
		consider(&hunt, debuginfod_debug_file(id));
	return hunt.found;
}

/* The part of the DWARF that dwz has moved to a file that several programs share. */
static struct elf_image *find_shared(const struct elf_image *debug, const char *path,
				     const struct search_paths *search)
{
	const Elf_Data *link = elf_section_bytes(elf_image_section(debug, ".gnu_debugaltlink"));
	const char *name = link ? link->d_buf : NULL;
	const char *end = link ? memchr(name, '\0', link->d_size) : NULL;
	if (!end)
		return NULL;
	struct hunt hunt = { .search = search,
			     .id = build_id_from(end + 1, link->d_size - (end + 1 - name)) };
	AUTO_FREE char *real_path = debug->path ? realpath(debug->path, NULL) : NULL;
	AUTO_FREE char *linked = path_beside(real_path ?: path, name);
	try_as_recorded(&hunt, linked);
	const char *in_debug_dir = strstr(name, "/.dwz/");
	try_debug_dirs(&hunt, in_debug_dir ?: name, "");
	try_debug_dirs(&hunt, name, ".debug");
	if (!hunt.found)
		consider(&hunt, debuginfod_debug_file(&hunt.id));
	return hunt.found;
}

void elf_file_add_debug(struct elf_file *file, const char *path, const struct search_paths *search)
{
	static const struct search_paths usual = { 0 };
	search = search ?: &usual;
	const struct elf_image *program = elf_file_image(file);
	struct elf_image *debug = NULL;
	if (!elf_image_has_dwarf(program))
		debug = find_debug(program, &program->build_id, path, search);
	elf_file_set_debug(file, debug, find_shared(debug ?: program, path, search));
}

static struct elf_image *find_program(const struct capture_file *recorded, struct hunt *hunt)
{
	try_as_recorded(hunt, recorded->path);
	struct elf_image *copy = hunt->found ? NULL : elf_image_from_fd(cache_find(recorded));
	if (copy)
		copy->mtime_ns = hunt->mtime_ns; /* its name in the cache vouches for that */
	consider(hunt, copy);
	try_debug_dirs(hunt, recorded->path, "");
	/* A debug file has the program's addresses, but not its file offsets. */
	if (!hunt->found && recorded->kind != CAPTURE_FILE_UNREAD)
		hunt->found = find_debug(NULL, &hunt->id, recorded->path, hunt->search);
	if (!hunt->found)
		consider(hunt, debuginfod_program(&hunt->id));
	return hunt->found;
}

struct elf_file *locate_file(const struct capture_file *recorded, const struct search_paths *search,
			     enum file_trouble *trouble)
{
	struct hunt hunt = { .search = search,
			     .id = build_id_from(recorded->build_id, recorded->build_id_size),
			     .size = recorded->size,
			     .mtime_ns = recorded->mtime_ns,
			     .trouble = FILE_MISSING };
	*trouble = FILE_UNIDENTIFIED;
	if (!hunt.id.size && !hunt.size)
		return NULL;
	struct elf_file *file = elf_file_from_image(find_program(recorded, &hunt));
	*trouble = hunt.trouble;
	if (!file)
		return NULL;
	elf_file_add_debug(file, recorded->path, search);
	*trouble = elf_file_is_stripped(file) ? FILE_STRIPPED : FILE_COMPLETE;
	return file;
}
