#include "collectors/record/drain/held_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "elf/build_id.h"
#include "symbolize/cache.h"

/* The longest time between two checks of a file's path. */
#define CHECK_NS (100 * NS_PER_MS)
#define INSTALLED_CHECK_NS NS_PER_S
/* How long the translator gets to finish with a file, before a copy is made for its sake. */
#define TRANSLATOR_WAIT_NS (5 * NS_PER_MS)
#define INSTALLED_TRANSLATOR_WAIT_NS NS_PER_S
/* A build runs its tools again and again, and opening each anew would add half to our cost. */
#define INSTALLED_LINGER_NS (50 * NS_PER_MS)

enum {
	NEWLY_MADE_SECONDS = 60,
	/*
	 * Events wait while a file is copied to memory, which takes a few milliseconds at this
	 * size.
	 */
	SMALL_FILE_SIZE = 16 << 20,
	/* A file is tight if its disk has no room for this many more like it. */
	TIGHT_COPIES = 16,
	/* Copies made as a precaution leave half of the memory to those that are needed. */
	MOST_MEMORY = 128 << 20,
	MOST_MEMORY_AS_PRECAUTION = MOST_MEMORY / 2,
};

static dev_t device_of(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? status.st_dev : 0;
}

void file_holder_init(struct file_holder *holder)
{
	*holder = (struct file_holder){
		.copier = file_copier_create(),
		.watches.fd = -1,
		.placeholder_fd = eventfd(0, EFD_CLOEXEC),
		.busy_devices = { device_of("/"), device_of("/usr"), device_of(".") },
	};
}

void file_holder_deinit(struct file_holder *holder)
{
	file_copier_destroy(holder->copier);
	write_watches_deinit(&holder->watches);
	close_fd(&holder->placeholder_fd);
}

static bool is_same_file(const struct held_file *held, const struct stat *status)
{
	const struct stat *original = &held->original;
	return status->st_dev == original->st_dev && status->st_ino == original->st_ino &&
	       status->st_size == original->st_size &&
	       regular_file_mtime_ns(status) == regular_file_mtime_ns(original);
}

/* Once the original is closed its inode number can be reused, and an mtime can be set at will. */
static bool is_untouched(const struct held_file *held, const struct stat *status)
{
	return is_same_file(held, status) &&
	       status->st_ctim.tv_sec == held->original.st_ctim.tv_sec &&
	       status->st_ctim.tv_nsec == held->original.st_ctim.tv_nsec;
}

/* Whether the symbolizer would find the file by its path. */
static bool is_reachable(const struct held_file *held)
{
	struct stat status;
	return stat(held->code.description.path, &status) == 0 && is_same_file(held, &status);
}

static bool holds_intact_original(const struct held_file *held)
{
	struct stat status;
	return held->content == HELD_ORIGINAL && fstat(held->code.fd, &status) == 0 &&
	       is_same_file(held, &status);
}

static bool has_copy(const struct held_file *held)
{
	return held->content == HELD_IN_MEMORY || held->content == HELD_IN_CACHE;
}

/* Puts `fd`, which stays the caller's, behind the file's own number in one step. */
static void exchange(struct held_file *held, int fd, enum held_content content)
{
	struct file_holder *holder = held->holder;
	held->code.is_copy = content != HELD_ORIGINAL;
	if (dup3(fd, held->code.fd, O_CLOEXEC) < 0)
		return;
	if (held->content == HELD_IN_MEMORY)
		holder->memory_size -= held->original.st_size;
	if (content == HELD_IN_MEMORY)
		holder->memory_size += held->original.st_size;
	held->content = content;
	held->orphaned_ns = 0;
}

static void exchange_for_copy(struct held_file *held, int copy, enum held_content content)
{
	if (held->content == HELD_ORIGINAL) {
		/* A write before the watch shows in the mtime, and one after it in the watch. */
		write_watch_remove(&held->holder->watches, held->watch);
		held->watch = write_watch_add(&held->holder->watches, held->code.fd);
		if (!holds_intact_original(held))
			return;
	}
	exchange(held, copy, content);
}

static bool use_cached_copy(struct held_file *held)
{
	AUTO_CLOSE int copy = cache_find(&held->code.description);
	struct stat status;
	if (copy < 0 || fstat(copy, &status) < 0)
		return false;
	/* A larger copy was never stripped. It has all the names, but not the same layout. */
	held->stored |= status.st_size >= held->original.st_size;
	if (status.st_size == held->original.st_size)
		exchange_for_copy(held, copy, HELD_IN_CACHE);
	return held->content == HELD_IN_CACHE;
}

static bool is_tight(const struct held_file *held)
{
	struct statvfs disk;
	return fstatvfs(held->code.fd, &disk) == 0 && disk.f_blocks && !(disk.f_flag & ST_RDONLY) &&
	       (uint64_t)disk.f_bavail * disk.f_frsize / TIGHT_COPIES < held->code.description.size;
}

/* For a tight file it is better to risk losing events than to risk filling the job's disk. */
static bool copy_to_memory(struct held_file *held, uint64_t most_memory)
{
	off_t size = held->original.st_size, offset = 0;
	if (held->holder->memory_size + size > most_memory ||
	    (size > SMALL_FILE_SIZE && !is_tight(held)))
		return false;
	AUTO_CLOSE int copy = memfd_create("wakechain-copy", MFD_CLOEXEC);
	const struct timespec times[] = { held->original.st_atim, held->original.st_mtim };
	if (copy >= 0 && sendfile(copy, held->code.fd, &offset, size) == size &&
	    futimens(copy, times) == 0)
		exchange_for_copy(held, copy, HELD_IN_MEMORY);
	return held->content == HELD_IN_MEMORY;
}

static bool can_store(const struct held_file *held)
{
	return !held->stored && !held->job && (has_copy(held) || holds_intact_original(held));
}

static void start_storing(struct held_file *held)
{
	held->job = xmalloc(sizeof(*held->job));
	*held->job = (struct copy_job){ .file = &held->code.description, .fd = held->code.fd };
	file_copier_add(held->holder->copier, held->job);
}

/* Returns false while the copier is still reading the descriptor. A failed job is not repeated. */
static bool finish_storing(struct held_file *held)
{
	if (held->job && !held->job->done)
		return false;
	if (held->job && !held->job->failed) {
		free(held->job);
		held->job = NULL;
		held->stored = true;
		use_cached_copy(held);
	}
	return true;
}

static void copy_original(struct held_file *held)
{
	if (holds_intact_original(held) && !copy_to_memory(held, MOST_MEMORY) && can_store(held))
		start_storing(held);
}

static bool is_newly_made(const struct stat *status)
{
	return status->st_ctim.tv_sec + NEWLY_MADE_SECONDS >= time(NULL);
}

/* An overlay gives files the device of their layer, so the file's folder is what is compared. */
static bool could_be_unmounted(const struct held_file *held)
{
	const char *path = held->code.description.path;
	AUTO_FREE char *folder = xstrndup(path, basename(path) - path);
	dev_t device = device_of(folder);
	for (size_t i = 0; i < ARRAY_SIZE(held->holder->busy_devices); i++)
		if (device == held->holder->busy_devices[i])
			return false;
	return true;
}

static bool is_in_system_folder(const char *path)
{
	static const char *const folders[] = { "/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/" };
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (text_starts_with(path, folders[i]))
			return true;
	return false;
}

void held_file_open(struct held_file *held, struct file_holder *holder, int fd,
		    const struct stat *status, const struct mapping_report *mapping)
{
	struct capture_file *description = &held->code.description;
	struct build_id id = build_id_read(fd);
	memcpy(description->build_id, id.bytes, id.size);
	description->build_id_size = id.size;
	description->kind = CAPTURE_FILE_ELF;
	description->size = status->st_size;
	description->mtime_ns = regular_file_mtime_ns(status);

	holder->descriptors++;
	held->holder = holder;
	held->code.fd = fd;
	held->content = HELD_ORIGINAL;
	held->original = *status;
	held->generation = mapping->generation;
	held->watch = -1;
	held->opened_ns = held->checked_ns = monotonic_ns();
	held->seen_mapped = mapping->time_ns != 0;

	bool reachable = is_reachable(held), removable = reachable && could_be_unmounted(held);
	held->installed = reachable && !removable && !is_newly_made(status) &&
			  is_in_system_folder(description->path);
	if (held->installed || use_cached_copy(held))
		return;
	if (!is_newly_made(status) && !(removable && held->seen_mapped))
		return;
	if (!copy_to_memory(held, MOST_MEMORY_AS_PRECAUTION) && is_tight(held))
		copy_original(held);
}

static bool may_be_of(const struct held_file *held, const struct mapping_report *mapping)
{
	return held->code.fd >= 0 && !mapping_report_is_outdated(mapping, &held->original) &&
	       (!held->generation || !mapping->generation ||
		held->generation == mapping->generation);
}

bool held_file_is_current(struct held_file *held, const struct mapping_report *mapping)
{
	struct stat status;
	held->orphaned_ns = 0;
	if (!may_be_of(held, mapping))
		return false;
	if (has_copy(held))
		return stat(held->code.description.path, &status) == 0 &&
		       is_untouched(held, &status);
	return holds_intact_original(held);
}

bool held_file_reopen(struct held_file *held, int fd, const struct stat *status,
		      const struct mapping_report *mapping)
{
	if (!may_be_of(held, mapping) || !is_untouched(held, status))
		return false;
	if (held->content == HELD_NOTHING)
		exchange(held, fd, HELD_ORIGINAL);
	close(fd);
	return true;
}

/* The generation proves that it is the same inode, and the watch that it had the same bytes. */
bool held_file_outlived(struct held_file *held, const struct mapping_report *mapping)
{
	return has_copy(held) && held->generation && held->generation == mapping->generation &&
	       write_watch_is_clean(&held->holder->watches, held->watch);
}

static bool is_deleted(const struct held_file *held)
{
	struct stat status;
	return held->content == HELD_ORIGINAL && fstat(held->code.fd, &status) == 0 &&
	       !status.st_nlink;
}

static bool will_be_missed(const struct held_file *held)
{
	return held->code.in_stacks && !held->stored && !is_reachable(held);
}

/*
 * A new file is checked at times that double. If it is soon deleted it is then soon in the cache,
 * and the next file with its build id needs no copy.
 */
static void check_path(struct held_file *held, uint64_t now_ns)
{
	uint64_t pause_ns = held->installed ? INSTALLED_CHECK_NS : CHECK_NS;
	if (held->content == HELD_IN_MEMORY && held->checked_ns - held->opened_ns < pause_ns)
		pause_ns = held->checked_ns - held->opened_ns;
	if (now_ns <= held->checked_ns + pause_ns)
		return;
	held->checked_ns = now_ns;
	if (will_be_missed(held) && can_store(held))
		start_storing(held);
	else if (held->seen_mapped && is_deleted(held))
		copy_original(held);
}

/* An orphan is an original that no running process maps. */
static void let_go_of_orphan(struct held_file *held, uint64_t now_ns)
{
	held->orphaned_ns = held->orphaned_ns ?: now_ns;
	if (held->code.mappings) {
		uint64_t wait_ns =
			held->installed ? INSTALLED_TRANSLATOR_WAIT_NS : TRANSLATOR_WAIT_NS;
		if (now_ns - held->orphaned_ns > wait_ns)
			copy_original(held);
		return;
	}
	if (held->installed && now_ns - held->orphaned_ns < INSTALLED_LINGER_NS)
		return;
	if (held->installed ? will_be_missed(held) : held->code.in_stacks && !held->stored)
		copy_original(held);
	if (finish_storing(held) && held->content == HELD_ORIGINAL)
		exchange(held, held->holder->placeholder_fd, HELD_NOTHING);
}

bool held_file_review(struct held_file *held, uint64_t now_ns)
{
	if (held->content == HELD_NOTHING)
		return false;
	if (finish_storing(held))
		check_path(held, now_ns);
	if (held->code.live_mappings)
		held->orphaned_ns = 0;
	else if (finish_storing(held) && held->content == HELD_ORIGINAL)
		let_go_of_orphan(held, now_ns);
	return held->content == HELD_ORIGINAL && !held->code.live_mappings && !held->installed;
}

bool held_file_close(struct held_file *held, bool store_anyway)
{
	if (held->code.fd < 0)
		return true;
	bool wanted = store_anyway ? held->code.in_stacks : will_be_missed(held);
	if (wanted && can_store(held))
		start_storing(held);
	else if (held->job && !wanted)
		held->job->cancelled = true;
	if (!finish_storing(held))
		return false;

	struct file_holder *holder = held->holder;
	if (held->job && will_be_missed(held))
		holder->failure = held->job->failure;
	free(held->job);
	held->job = NULL;
	write_watch_remove(&holder->watches, held->watch);
	exchange(held, holder->placeholder_fd, HELD_NOTHING);
	close_fd(&held->code.fd);
	holder->descriptors--;
	return true;
}
