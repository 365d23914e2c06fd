#include "collectors/funclatency/library.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/regular_file.h"
#include "base/text.h"

#define LOADER_CACHE "/etc/ld.so.cache"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

/* Whether `file` is NAME, NAME.so..., or NAME-VERSION.so... */
static bool has_stem(const char *file, const char *name)
{
	if (!text_starts_with(file, name))
		return false;
	const char *rest = file + strlen(name);
	if (!*rest || text_starts_with(rest, ".so"))
		return true;
	if (text_ends_with(name, ".so"))
		return *rest == '.';
	return *rest == '-' && isdigit((unsigned char)rest[1]) && strstr(rest, ".so");
}

static bool is_called(const char *path, const char *name)
{
	if (strchr(name, '/'))
		return !strcmp(path, name);
	const char *file = strrchr(path, '/') + 1;
	return has_stem(file, name) || (text_starts_with(file, "lib") && has_stem(file + 3, name));
}

static int open_as(const char *file, const char *shown, char **path)
{
	int fd = regular_file_open(AT_FDCWD, file, 0);
	if (fd >= 0)
		*path = xstrdup(shown);
	return fd;
}

static int open_inside(pid_t pid, const char *file, char **path)
{
	AUTO_FREE char *inside = xasprintf("/proc/%d/root%s", pid, file);
	return open_as(inside, file, path);
}

int library_open_mapping(pid_t pid, const struct process_mapping *mapping, char **path)
{
	AUTO_FREE char *file = xstrndup(mapping->path, mapping->path_length);
	AUTO_FREE char *mapped = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					   mapping->start, mapping->end);
	int fd = open_as(mapped, file, path);
	return fd >= 0 || mapping->deleted ? fd : open_inside(pid, file, path);
}

static int open_mapped(pid_t pid, const char *name, char **path)
{
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	mapping_reader_open(&reader, pid, 0);
	int fd = -1;
	for (struct process_mapping mapping; fd < 0 && mapping_reader_next(&reader, &mapping);) {
		AUTO_FREE char *file = xstrndup(mapping.path, mapping.path_length);
		if (*file == '/' && is_called(file, name))
			fd = library_open_mapping(pid, &mapping, path);
	}
	return fd;
}

static bool is_native(const char *path)
{
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path, 0);
	Elf64_Ehdr header;
	return fd >= 0 && regular_file_read(fd, &header, sizeof(header), 0) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == OWN_MACHINE;
}

/* In every version of its format, the cache holds the libraries' paths as C strings. */
int library_open_installed(const char *name, char **path)
{
	AUTO_FREE char *text = NULL;
	FILE *cache = fopen(LOADER_CACHE, "re");
	if (!cache)
		return -1;
	int fd = -1;
	for (size_t capacity = 0; fd < 0 && getdelim(&text, &capacity, '\0', cache) > 0;)
		if (*text == '/' && is_called(text, name) && is_native(text))
			fd = open_as(text, text, path);
	fclose(cache);
	return fd;
}

int library_open_program(const char *name, char **path)
{
	if (strchr(name, '/'))
		return open_as(name, name, path);
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	int fd = -1;
	for (char *rest = folders; fd < 0 && rest;) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *file = xasprintf("%s/%s", *folder ? folder : ".", name);
		if (!access(file, X_OK))
			fd = open_as(file, file, path);
	}
	return fd;
}

static int open_own_program(pid_t pid, const char *command, char **path, struct error *err)
{
	if (!pid && !command)
		return error_set(
			err,
			"':FUNCTION' means the target's own program: add -p PID or -- COMMAND");
	AUTO_FREE char *program = pid ? xasprintf("/proc/%d/exe", pid) : xstrdup(command);
	int fd = library_open_program(program, path);
	return fd >= 0 ? fd : error_set(err, "cannot open the program %s", program);
}

int library_open(const char *name, pid_t pid, const char *command, char **path, struct error *err)
{
	if (!*name)
		return open_own_program(pid, command, path, err);
	bool is_path = strchr(name, '/');
	int fd = pid ? open_mapped(pid, name, path) : -1;
	if (fd < 0 && pid && *name == '/')
		fd = open_inside(pid, name, path);
	if (fd < 0 && command && !is_path && !strcmp(basename(command), name))
		fd = library_open_program(command, path);
	if (fd < 0 && !is_path)
		fd = library_open_installed(name, path);
	if (fd < 0 && !is_path)
		fd = library_open_program(name, path);
	if (fd < 0)
		fd = open_as(name, name, path);
	if (fd >= 0)
		return fd;
	if (is_path)
		return error_errno(err, "cannot open %s", name);
	return error_set(err, "no library or program is called '%s'; give its path", name);
}

bool library_moved_to_libc(const char *name)
{
	static const char *const files[] = {
		"/libpthread.so.0", "/libdl.so.2",  "/librt.so.1",
		"/libutil.so.1",    "/libanl.so.1", "/libresolv.so.2"
	};
	for (size_t i = 0; *name && i < ARRAY_SIZE(files); i++)
		if (is_called(files[i], basename(name)))
			return true;
	return false;
}
