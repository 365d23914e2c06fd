#include "collectors/record/drain/mapped_files.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "bpf/record.h"
#include "collectors/record/drain/file_copier.h"
#include "collectors/record/drain/open_mapped.h"
#include "collectors/record/drain/proc.h"

#define DELETED_SUFFIX " (deleted)"
#define IDLE_NS (5 * NS_PER_S)
#define KEEP_CHECK_NS NS_PER_S

struct entry {
	struct code_file file;
	uint64_t key;
	uint64_t busy_ns; /* when it was last seen in use; 0 for just now */
	uint64_t checked_ns;
	bool kept;
	/* For JIT code: a perf map counts if the process could have written it. */
	int root_fd;
	uid_t owner;
	uint64_t born_realtime_ns;
};

struct mapped_files {
	VEC(struct entry *) entries;
	struct map latest; /* by a hash of device, inode and path */
	uint64_t serials;
	struct recent_roots reach;
	struct file_copier *copier;
};

struct mapped_files *mapped_files_create(void)
{
	struct mapped_files *files = xcalloc(1, sizeof(*files));
	files->copier = file_copier_create();
	return files;
}

static struct entry *add_entry(struct mapped_files *files, enum capture_file_kind kind, char *path)
{
	struct entry *entry = xmalloc(sizeof(*entry));
	*entry = (struct entry){
		.file = { .serial = ++files->serials,
			  .description = { .kind = kind, .path = path },
			  .fd = -1,
			  .perf_map_fd = -1,
			  .jitdump_fd = -1 },
		.root_fd = -1,
	};
	vec_push(&files->entries, entry);
	return entry;
}

static void entry_destroy(struct entry *entry)
{
	int fds[] = { entry->file.fd, entry->file.perf_map_fd, entry->file.jitdump_fd,
		      entry->root_fd };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
	free((char *)entry->file.description.path);
	free(entry);
}

static bool is_unchanged(const struct capture_file *description, const struct stat *status)
{
	return (uint64_t)status->st_size == description->size &&
	       regular_file_mtime_ns(status) == description->mtime_ns;
}

static void keep_if_unreachable(struct mapped_files *files, struct entry *entry)
{
	const struct code_file *file = &entry->file;
	struct stat ours, theirs;
	if (entry->kept || file->fd < 0 || !file->described || fstat(file->fd, &ours) < 0 ||
	    !is_unchanged(&file->description, &ours))
		return;
	if (stat(file->description.path, &theirs) == 0 && theirs.st_dev == ours.st_dev &&
	    theirs.st_ino == ours.st_ino)
		return;
	file_copier_add(files->copier, &file->description, file->fd);
	entry->kept = true;
}

int mapped_files_destroy(struct mapped_files *files, struct error *err)
{
	vec_foreach (entry, &files->entries) {
		keep_if_unreachable(files, *entry);
		entry_destroy(*entry);
	}
	int status = file_copier_destroy(files->copier, err);
	vec_deinit(&files->entries);
	map_deinit(&files->latest);
	recent_roots_deinit(&files->reach);
	free(files);
	return status;
}

uint64_t mapped_files_count(const struct mapped_files *files)
{
	return files->serials;
}

static char *path_without_suffix(const char *path)
{
	size_t cut = text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
	return xstrndup(path, strlen(path) - cut);
}

/* An open file keeps its inode number, so only its content can have changed. */
static bool still_serves(const struct entry *entry, const struct mapping_report *mapping)
{
	struct stat status;
	if (entry->file.fd < 0)
		return !mapping->inode;
	return fstat(entry->file.fd, &status) == 0 &&
	       is_unchanged(&entry->file.description, &status) &&
	       !mapping_report_is_outdated(mapping, &status);
}

struct code_file *mapped_files_find(struct mapped_files *files,
				    const struct mapping_report *mapping)
{
	AUTO_FREE char *path = path_without_suffix(mapping->path);
	/* A 32-bit process has another vdso than ours. */
	bool our_vdso = mapping_report_is_vdso(mapping) && mapping->start > UINT32_MAX;
	uint64_t key = record_mix(hash_bytes(path, strlen(path)) + our_vdso, mapping->device);
	key = record_key(record_mix(key, mapping->inode));
	struct entry *entry = map_get_pointer(&files->latest, key);
	if (entry && still_serves(entry, mapping)) {
		entry->busy_ns = 0;
		return &entry->file;
	}

	struct stat status;
	int fd = mapping->inode ? open_mapped_file(&files->reach, mapping, &status) : -1;
	if (fd < 0 && entry && entry->file.fd < 0) {
		entry->busy_ns = 0;
		return &entry->file;
	}
	entry = add_entry(files, our_vdso ? CAPTURE_FILE_VDSO : CAPTURE_FILE_UNREAD, xstrdup(path));
	if (fd >= 0) {
		entry->file.fd = fd;
		entry->file.description.kind = CAPTURE_FILE_ELF;
		entry->file.description.size = status.st_size;
		entry->file.description.mtime_ns = regular_file_mtime_ns(&status);
	}
	entry->key = key;
	map_slot(&files->latest, key)->pointer = entry;
	return &entry->file;
}

struct code_file *mapped_files_add_jit(struct mapped_files *files, uint32_t pid, uint32_t inner_pid)
{
	struct entry *entry =
		add_entry(files, CAPTURE_FILE_JIT, xasprintf("/tmp/perf-%u.map", inner_pid));
	entry->file.description.pid = pid;
	struct proc_facts facts;
	if (proc_read_facts(pid, &facts)) {
		entry->root_fd = open_mapped_root(pid);
		entry->born_realtime_ns = facts.born_realtime_ns;
		entry->owner = facts.owner;
	}
	return &entry->file;
}

void mapped_files_add_jitdump(struct mapped_files *files, struct code_file *jit,
			      const struct mapping_report *mapping)
{
	struct mapping_report growing = *mapping;
	growing.time_ns = 0;
	struct stat status;
	if (jit->jitdump_fd < 0)
		jit->jitdump_fd = open_mapped_file(&files->reach, &growing, &status);
}

void mapped_files_find_perf_map(struct code_file *jit)
{
	struct entry *entry = (struct entry *)jit;
	if (entry->root_fd < 0)
		return;
	int fd = open_mapped_in_root(entry->root_fd, jit->description.path);
	struct stat status;
	/* An older map was left by another process with this id. The clocks differ by a tick. */
	if (fd >= 0 && fstat(fd, &status) == 0 &&
	    (!status.st_uid || status.st_uid == entry->owner) &&
	    regular_file_mtime_ns(&status) + 20 * NS_PER_MS >= entry->born_realtime_ns) {
		jit->perf_map_fd = fd;
		close_fd(&entry->root_fd);
	} else {
		close_fd(&fd);
	}
}

/* Returns whether the entry is still wanted. */
static bool sweep_entry(struct mapped_files *files, struct entry *entry, uint64_t now_ns)
{
	/* In this order: the unwinding thread takes hold of a file only while it is mapped. */
	if (entry->file.mappings || entry->file.held || !entry->busy_ns)
		entry->busy_ns = now_ns;
	if (entry->file.held)
		mapped_files_find_perf_map(&entry->file);
	bool idle = now_ns - entry->busy_ns > IDLE_NS;
	if (entry->file.described && (idle || now_ns - entry->checked_ns > KEEP_CHECK_NS)) {
		keep_if_unreachable(files, entry);
		entry->checked_ns = now_ns;
	}
	return !idle;
}

void mapped_files_sweep(struct mapped_files *files, uint64_t now_ns)
{
	size_t kept = 0;
	vec_foreach (entry, &files->entries) {
		if (sweep_entry(files, *entry, now_ns)) {
			files->entries.items[kept++] = *entry;
			continue;
		}
		if (map_get_pointer(&files->latest, (*entry)->key) == *entry)
			map_remove(&files->latest, (*entry)->key);
		entry_destroy(*entry);
	}
	files->entries.count = kept;
}
