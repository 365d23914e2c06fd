#include "collectors/funclatency/hazards.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "collectors/funclatency/library.h"
#include "collectors/funclatency/linkage.h"

#define MAX_FILES 500
#define PRELOAD_FILE "/etc/ld.so.preload"

static const struct {
	const char *wildcard;
	unsigned hazards;
} hazardous[] = {
	{ "_Unwind_*", HAZARD_UNWINDS },
	/* An unwinder that is linked in still needs one of these to find its tables. */
	{ "dl_iterate_phdr", HAZARD_UNWINDS },
	{ "_dl_find_object", HAZARD_UNWINDS },
	/* glibc loads an unwinder for these. */
	{ "@(backtrace|pthread_cancel)", HAZARD_UNWINDS },
	{ "@(pthread_exit|thrd_exit)", HAZARD_UNWINDS | HAZARD_SPREADS },
	/* On a second stack the kernel takes live return probes for abandoned ones. */
	{ "@(makecontext|setcontext|swapcontext|sigaltstack)", HAZARD_UNWINDS },
	{ "@(dlopen|dlmopen|dlsym|dlvsym)", HAZARD_ALL },
	{ "?(f)exec@(l|le|lp|v|ve|veat|vp|vpe)", HAZARD_EXECS | HAZARD_SPREADS },
	{ "@(posix_spawn?(p)|pidfd_spawn?(p)|system|popen|wordexp)",
	  HAZARD_EXECS | HAZARD_SPREADS },
	{ "?(__)@(fork|_Fork|vfork|forkpty|clone|daemon)", HAZARD_SPREADS },
};

static bool is_c_library(const char *soname)
{
	return !fnmatch("@(lib@(c|dl|pthread|rt).so*|libc.musl-*|ld-linux*)", soname, FNM_EXTMATCH);
}

static unsigned lowest_bit(unsigned bits)
{
	return bits & -bits;
}

static void add(struct hazards *hazards, unsigned found, const char *subject, const char *verb,
		const char *object)
{
	if (!hazards->found || lowest_bit(found) < lowest_bit(hazards->found))
		snprintf(hazards->evidence, sizeof(hazards->evidence), "%s %s%s", subject, verb,
			 object);
	hazards->found |= found;
}

static void add_file(struct hazards *hazards, const struct linkage *linkage, const char *path)
{
	if (linkage->soname && is_c_library(linkage->soname))
		return;
	if (!linkage->is_dynamic || (linkage->is_executable && !linkage->has_interpreter))
		add(hazards, HAZARD_ALL, path, "is static, a script or unreadable", "");
	if (linkage->is_go)
		add(hazards, HAZARD_ALL, path, "is written in Go", "");
	if (linkage->has_exception_tables)
		add(hazards, HAZARD_UNWINDS, path, "has code for exceptions or panics", "");
	for (uint32_t id = 1; id < interner_count(&linkage->symbols); id++) {
		const char *name = interned_string(&linkage->symbols, id);
		for (size_t i = 0; i < ARRAY_SIZE(hazardous); i++)
			if (hazardous[i].hazards & ~hazards->found &&
			    !fnmatch(hazardous[i].wildcard, name, FNM_EXTMATCH))
				add(hazards, hazardous[i].hazards, path, "uses ", name);
	}
}

static void add_all(struct interner *to, const struct interner *from)
{
	for (uint32_t id = 1; id < interner_count(from); id++)
		intern_string(to, interned_string(from, id));
}

/* The names of the libraries that a process has, and of those that they need. */
struct loaded {
	struct interner present, needed;
};

static void add_mapping(struct hazards *hazards, struct loaded *loaded, pid_t pid,
			const struct process_mapping *mapping)
{
	if (!*mapping->path || text_starts_with(mapping->path, "[anon")) {
		add(hazards, HAZARD_ALL, "the target", "has generated code", "");
	} else if (*mapping->path != '[') {
		AUTO_FREE char *path = NULL;
		AUTO_CLOSE int fd = library_open_mapping(pid, mapping, &path);
		CLEANUP(linkage_deinit) struct linkage linkage;
		linkage_read(&linkage, fd);
		add_file(hazards, &linkage, mapping->path);
		intern_string(&loaded->present, linkage.soname ?: strrchr(path ?: "/", '/') + 1);
		add_all(&loaded->needed, &linkage.needed);
	}
}

void hazards_add_process(struct hazards *hazards, pid_t pid)
{
	struct loaded loaded = { 0 };
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	mapping_reader_open(&reader, pid, 0);
	for (struct process_mapping mapping;
	     hazards->found != HAZARD_ALL && mapping_reader_next(&reader, &mapping);)
		if (mapping.executable)
			add_mapping(hazards, &loaded, pid, &mapping);
	if (interner_count(&loaded.present) == 1)
		add(hazards, HAZARD_ALL, "the target's mappings", "cannot be read", "");
	/* It may have only just started. */
	for (uint32_t id = 1, found; id < interner_count(&loaded.needed); id++) {
		const char *name = interned_string(&loaded.needed, id), *slash = strrchr(name, '/');
		name = slash ? slash + 1 : name;
		if (!is_c_library(name) &&
		    !intern_find(&loaded.present, name, strlen(name), &found))
			add(hazards, HAZARD_ALL, "the target", "has yet to load ", name);
	}
	interner_deinit(&loaded.present);
	interner_deinit(&loaded.needed);
}

/*
 * The files that a program may load. The loader takes the first file of each name in some order of
 * folders; this takes every one, so the order does not matter.
 */
struct search {
	struct hazards *hazards;
	struct interner folders, names, files;
};

static void add_folders(struct search *search, const char *list, const char *owner)
{
	AUTO_FREE char *copy = xstrdup(list);
	AUTO_FREE char *real = realpath(owner, NULL);
	const char *origin = real ? dirname(real) : "$ORIGIN";
	for (char *rest = *copy ? copy : NULL; rest;) {
		const char *folder = strsep(&rest, ":;");
		const char *token = text_starts_with(folder, "$ORIGIN")     ? "$ORIGIN"
				    : text_starts_with(folder, "${ORIGIN}") ? "${ORIGIN}"
									    : "";
		AUTO_FREE char *full = xasprintf("%s%s", *token ? origin : "",
						 *folder ? folder + strlen(token) : ".");
		if (strchr(full, '$'))
			add(search->hazards, HAZARD_ALL, owner, "looks for libraries in ", folder);
		intern_string(&search->folders, full);
	}
}

static void visit(struct search *search, int fd, const char *path)
{
	uint32_t known = interner_count(&search->files);
	if (intern_string(&search->files, path) != known)
		return;
	CLEANUP(linkage_deinit) struct linkage linkage;
	linkage_read(&linkage, fd);
	add_file(search->hazards, &linkage, path);
	if (known == 1 && !linkage.has_interpreter)
		add(search->hazards, HAZARD_ALL, path, "may load any program", "");
	if (known > MAX_FILES)
		add(search->hazards, HAZARD_ALL, "the target", "has too many libraries to read",
		    "");
	add_all(&search->names, &linkage.needed);
	for (uint32_t id = 1; id < interner_count(&linkage.search_paths); id++)
		add_folders(search, interned_string(&linkage.search_paths, id), path);
}

static bool visit_path(struct search *search, const char *path)
{
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path, 0);
	if (fd >= 0)
		visit(search, fd, path);
	return fd >= 0;
}

static bool visit_library(struct search *search, const char *name)
{
	if (strchr(name, '/'))
		return visit_path(search, name);
	AUTO_FREE char *installed = NULL;
	AUTO_CLOSE int fd = library_open_installed(name, &installed);
	bool found = fd >= 0;
	if (found)
		visit(search, fd, installed);
	for (uint32_t id = 1; id < interner_count(&search->folders); id++) {
		AUTO_FREE char *path =
			xasprintf("%s/%s", interned_string(&search->folders, id), name);
		found |= visit_path(search, path);
	}
	return found;
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);
	return value && *value;
}

void hazards_add_program(struct hazards *hazards, int fd, const char *path)
{
	if (is_set("LD_PRELOAD") || is_set("LD_AUDIT") || !access(PRELOAD_FILE, F_OK))
		add(hazards, HAZARD_ALL, "the target", "gets preloaded libraries", "");
	struct search search = { .hazards = hazards };
	add_folders(&search, getenv("LD_LIBRARY_PATH") ?: "", path);
	visit(&search, fd, path);
	/* A library may bring a folder in which an earlier name is found too. */
	for (uint32_t folder_count = 0; folder_count != interner_count(&search.folders);) {
		folder_count = interner_count(&search.folders);
		for (uint32_t id = 1;
		     id < interner_count(&search.names) && hazards->found != HAZARD_ALL; id++) {
			const char *name = interned_string(&search.names, id);
			if (!is_c_library(name) && !visit_library(&search, name))
				add(hazards, HAZARD_ALL, name, "cannot be found", "");
		}
	}
	interner_deinit(&search.folders);
	interner_deinit(&search.names);
	interner_deinit(&search.files);
}

bool hazards_is_program(int fd)
{
	CLEANUP(linkage_deinit) struct linkage linkage;
	linkage_read(&linkage, fd);
	return linkage.is_executable;
}
