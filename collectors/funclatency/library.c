#include "collectors/funclatency/library.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/regular_file.h"
#include "base/text.h"

#define LOADER_CACHE "/etc/ld.so.cache"
#define DELETED " (deleted)"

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

static int open_mapping(pid_t pid, char *line, const char *name, char **path)
{
	char *file = strchr(line, '/'), *end;
	if (!file)
		return -1;
	file[strcspn(file, "\n")] = '\0';
	bool deleted = text_ends_with(file, DELETED);
	if (deleted)
		file[strlen(file) - strlen(DELETED)] = '\0';
	if (!is_called(file, name))
		return -1;
	unsigned long from = strtoul(line, &end, 16), to = strtoul(end + 1, NULL, 16);
	AUTO_FREE char *mapped = xasprintf("/proc/%d/map_files/%lx-%lx", pid, from, to);
	int fd = open_as(mapped, file, path);
	return fd >= 0 || deleted ? fd : open_inside(pid, file, path);
}

static int open_mapped(pid_t pid, const char *name, char **path)
{
	AUTO_FREE char *maps_path = xasprintf("/proc/%d/maps", pid);
	AUTO_FREE char *line = NULL;
	FILE *maps = fopen(maps_path, "re");
	if (!maps)
		return -1;
	int fd = -1;
	for (size_t capacity = 0; fd < 0 && getline(&line, &capacity, maps) > 0;)
		fd = open_mapping(pid, line, name, path);
	fclose(maps);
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
static int open_installed(const char *name, char **path)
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

static int open_program(const char *name, char **path)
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
	int fd = open_program(program, path);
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
		fd = open_program(command, path);
	if (fd < 0 && !is_path)
		fd = open_installed(name, path);
	if (fd < 0 && !is_path)
		fd = open_program(name, path);
	if (fd < 0)
		fd = open_as(name, name, path);
	if (fd >= 0)
		return fd;
	if (is_path)
		return error_errno(err, "cannot open %s", name);
	return error_set(err, "no library or program is called '%s'; give its path", name);
}
