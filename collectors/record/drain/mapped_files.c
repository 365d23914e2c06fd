#include "collectors/record/drain/mapped_files.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "bpf/record/record.h"
#include "collectors/record/drain/held_file.h"
#include "collectors/record/drain/open_mapped.h"
#include "collectors/record/drain/proc.h"

#define DELETED_SUFFIX " (deleted)"
/* A file that is deleted within this time of its last process's exit still gets its names. */
#define IDLE_NS (10 * NS_PER_S)

enum {
	/* Above this, the copies in memory that nothing maps are moved to the cache. */
	SPILL_SIZE = 48 << 20,
	COPY_WAIT_US = 500,
};

struct entry {
	struct held_file held;
	uint64_t key;
	uint64_t mapped_ns; /* This is when it was last seen mapped, or 0 for just now. */
	bool leaving, store_anyway;
};

struct mapped_files {
	VEC(struct entry *) entries;
	VEC(struct jit_file *) jit_files;
	struct map latest; /* This has the newest entry for each key, unless that is leaving. */
	uint64_t serials;
	struct recent_roots roots;
	struct file_holder holder;
	size_t most_descriptors;
	uint64_t unopened;
};

struct mapped_files *mapped_files_create(void)
{
	struct mapped_files *files = xcalloc(1, sizeof(*files));
	file_holder_init(&files->holder);
	return files;
}

static void entry_destroy(struct entry *entry)
{
	free((char *)entry->held.code.description.path);
	free(entry);
}

void mapped_files_destroy(struct mapped_files *files, struct mapped_files_troubles *troubles)
{
	/* The first pass cancels the copies that are not needed, before any is waited for. */
	vec_foreach (entry, &files->entries)
		held_file_close(&(*entry)->held, false);
	vec_foreach (entry, &files->entries) {
		while (!held_file_close(&(*entry)->held, false))
			usleep(COPY_WAIT_US);
		entry_destroy(*entry);
	}
	vec_foreach (jit, &files->jit_files)
		jit_file_destroy(*jit);
	*troubles = (struct mapped_files_troubles){ files->unopened, files->holder.failure };
	file_holder_deinit(&files->holder);
	vec_deinit(&files->entries);
	vec_deinit(&files->jit_files);
	map_deinit(&files->latest);
	recent_roots_deinit(&files->roots);
	free(files);
}

uint64_t mapped_files_count(const struct mapped_files *files)
{
	return files->serials;
}

/*
 * Files may take three quarters of the descriptors that are free when the first one is opened. The
 * rest are for reading /proc, for the cache and for names, whose failures would be harder to
 * explain.
 */
static size_t most_descriptors(struct mapped_files *files)
{
	struct rlimit limit;
	if (!files->most_descriptors && getrlimit(RLIMIT_NOFILE, &limit) == 0)
		files->most_descriptors =
			(limit.rlim_cur - MIN(proc_count_own_descriptors(), limit.rlim_cur)) * 3 /
			4;
	return files->most_descriptors;
}

static struct entry *add_entry(struct mapped_files *files, uint64_t key,
			       enum capture_file_kind kind, const char *path)
{
	struct entry *entry = xmalloc(sizeof(*entry));
	*entry = (struct entry){
		.held.code = { .serial = ++files->serials,
			       .description = { .kind = kind, .path = xstrdup(path) },
			       .fd = -1 },
		.key = key,
	};
	vec_push(&files->entries, entry);
	map_slot(&files->latest, key)->pointer = entry;
	return entry;
}

/* `known` is the latest entry for the key, or NULL. Returns NULL if the file cannot be read. */
static struct entry *open_entry(struct mapped_files *files, struct entry *known, uint64_t key,
				const char *path, const struct mapping_report *mapping)
{
	struct stat status;
	int fd = open_mapped_file(&files->roots, mapping, &status);
	if (known && (fd < 0 ? held_file_outlived(&known->held, mapping)
			     : held_file_reopen(&known->held, fd, &status, mapping)))
		return known;
	bool has_room = fd >= 0 ? files->holder.descriptors < most_descriptors(files)
				: !open_mapped_lacks_descriptors();
	if (!has_room) {
		files->unopened += !known || known->held.code.fd >= 0;
		close_fd(&fd);
	}
	if (fd < 0)
		return NULL;
	struct entry *entry = add_entry(files, key, CAPTURE_FILE_ELF, path);
	held_file_open(&entry->held, &files->holder, fd, &status, mapping);
	return entry;
}

static char *path_without_suffix(const char *path)
{
	size_t cut = text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
	return xstrndup(path, strlen(path) - cut);
}

struct code_file *mapped_files_find(struct mapped_files *files,
				    const struct mapping_report *mapping)
{
	AUTO_FREE char *path = path_without_suffix(mapping->path);
	/* A 32-bit process has a different vdso from ours. */
	bool our_vdso = mapping_report_is_vdso(mapping) && mapping->start > UINT32_MAX;
	uint64_t key = record_mix(hash_bytes(path, strlen(path)) + our_vdso, mapping->device);
	key = record_key(record_mix(key, mapping->inode));

	struct entry *known = map_get_pointer(&files->latest, key), *entry = NULL;
	if (known && held_file_is_current(&known->held, mapping))
		entry = known;
	else if (mapping->inode)
		entry = open_entry(files, known, key, path, mapping);
	if (!entry && known && known->held.code.fd < 0)
		entry = known;
	if (!entry)
		entry = add_entry(files, key, our_vdso ? CAPTURE_FILE_VDSO : CAPTURE_FILE_UNREAD,
				  path);
	entry->mapped_ns = 0;
	return &entry->held.code;
}

struct jit_file *mapped_files_add_jit(struct mapped_files *files, uint32_t pid, uint32_t inner_pid)
{
	struct jit_file *jit = jit_file_create(++files->serials, pid, inner_pid);
	vec_push(&files->jit_files, jit);
	return jit;
}

void mapped_files_add_jitdump(struct mapped_files *files, struct jit_file *jit,
			      const struct mapping_report *mapping)
{
	/* The runtime goes on writing to this file, so its times prove nothing. */
	struct mapping_report growing = *mapping;
	growing.time_ns = 0;
	struct stat status;
	if (jit->code.jitdump_fd < 0)
		jit->code.jitdump_fd = open_mapped_file(&files->roots, &growing, &status);
}

/* The order matters, because the translator makes a module only for a file that is mapped. */
static bool is_unused(const struct code_file *file)
{
	return !file->mappings && !file->has_module;
}

static void decide_on_leaving(struct mapped_files *files, struct entry *entry, uint64_t now_ns)
{
	const struct held_file *held = &entry->held;
	if (held->code.mappings || !entry->mapped_ns)
		entry->mapped_ns = now_ns;
	if (held->code.mappings)
		return;
	bool in_memory = held->content == HELD_IN_MEMORY;
	bool lacks_memory = in_memory && files->holder.memory_size > SPILL_SIZE;
	bool lacks_descriptors = held->code.fd >= 0 && held->content != HELD_ORIGINAL &&
				 files->holder.descriptors > files->most_descriptors / 2;
	/* A file that has to leave early may be about to be deleted. */
	entry->store_anyway = in_memory && (lacks_memory || lacks_descriptors);
	entry->leaving = lacks_memory || lacks_descriptors || now_ns - entry->mapped_ns > IDLE_NS;
	if (entry->leaving && map_get_pointer(&files->latest, entry->key) == entry)
		map_remove(&files->latest, entry->key);
}

static void remove_unused_jit_files(struct mapped_files *files)
{
	size_t kept = 0;
	vec_foreach (jit, &files->jit_files) {
		if (is_unused(&(*jit)->code))
			jit_file_destroy(*jit);
		else
			files->jit_files.items[kept++] = *jit;
	}
	files->jit_files.count = kept;
}

bool mapped_files_review(struct mapped_files *files, uint64_t now_ns)
{
	bool hurry = false;
	size_t kept = 0;
	vec_foreach (item, &files->entries) {
		struct entry *entry = *item;
		if (!entry->leaving) {
			hurry |= held_file_review(&entry->held, now_ns);
			decide_on_leaving(files, entry, now_ns);
		}
		if (entry->leaving && held_file_close(&entry->held, entry->store_anyway) &&
		    is_unused(&entry->held.code))
			entry_destroy(entry);
		else
			files->entries.items[kept++] = entry;
	}
	files->entries.count = kept;
	remove_unused_jit_files(files);
	return hurry;
}

void mapped_files_tick(struct mapped_files *files)
{
	write_watches_update(&files->holder.watches);
	vec_foreach (jit, &files->jit_files)
		if ((*jit)->code.has_module)
			jit_file_find_perf_map(*jit);
}
