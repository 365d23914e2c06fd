#include "collectors/watch/saves.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/folder.h"
#include "base/output.h"
#include "base/text.h"

#define DIGITS_3 "[0-9][0-9][0-9]"
#define STAMP_PATTERN DIGITS_3 DIGITS_3 "[0-9][0-9]T" DIGITS_3 DIGITS_3 "." DIGITS_3 "Z"

enum {
	/* This much of a disk is left free, or a twentieth of a small one. */
	SPARE_BYTES = 64 << 20,
	SPARE_PARTS = 20,
};

char *saves_stem(const struct saves *saves, uint64_t time_ns)
{
	uint64_t ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - time_ns);
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm day;
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &day));
	return xasprintf("%s%s/%s.%03uZ", *saves->folder == '-' ? "./" : "", saves->folder, stamp,
			 (unsigned)(ns % NS_PER_S / NS_PER_MS));
}

static int is_part_of_save(const struct dirent *entry)
{
	return !fnmatch(STAMP_PATTERN ".data", entry->d_name, 0) ||
	       !fnmatch(STAMP_PATTERN ".txt", entry->d_name, 0);
}

/* A capture comes just before its text, so from the newest on, a text goes if its capture does. */
static void remove_oldest(int folder, uint64_t room_bytes)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, is_part_of_save, alphasort);
	uint64_t bytes = 0;
	for (int i = count - 1; i >= 0; i--) {
		const char *name = entries[i]->d_name;
		struct stat status;
		bytes += fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) ? 0 : status.st_size;
		if (bytes <= room_bytes)
			continue;
		AUTO_FREE char *text =
			xasprintf("%.*s.txt", (int)(strrchr(name, '.') - name), name);
		unlinkat(folder, name, 0);
		unlinkat(folder, text, 0);
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}

static int make_room(const struct saves *saves, uint64_t bytes, struct error *err)
{
	AUTO_CLOSE int folder = folder_create(saves->folder, err);
	struct statvfs disk;
	if (folder < 0)
		return -1;
	remove_oldest(folder, saves->most_bytes - MIN(bytes, saves->most_bytes));
	if (fstatvfs(folder, &disk) || !disk.f_blocks ||
	    disk.f_bavail * disk.f_frsize >=
		    bytes + MIN(SPARE_BYTES, disk.f_blocks * disk.f_frsize / SPARE_PARTS))
		return 0;
	return error_set(err, "the disk of %s is full; free %s there, or lower --max-disk",
			 saves->folder, text_bytes(bytes).text);
}

/* Returns it written, but not committed; or NULL. */
static struct output *write_file(const char *path, const void *data, size_t size, struct error *err)
{
	struct output *output = output_open(path, 0600, err);
	if (output && !write_all(output_fd(output), data, size, path, err))
		return output;
	output_discard(output);
	return NULL;
}

static int write_both(const char *stem, const void *capture, size_t size, const struct buf *text,
		      struct error *err)
{
	AUTO_FREE char *capture_path = xasprintf("%s.data", stem),
		       *text_path = xasprintf("%s.txt", stem);
	struct output *of_capture = write_file(capture_path, capture, size, err);
	struct output *of_text =
		of_capture ? write_file(text_path, text->data, text->size, err) : NULL;
	if (!of_text || output_commit(of_text, err)) {
		output_discard(of_capture);
		return -1;
	}
	if (!output_commit(of_capture, err))
		return 0;
	unlink(text_path);
	return -1;
}

int saves_add(const struct saves *saves, const char *stem, int capture_fd, const struct buf *text,
	      struct error *err)
{
	size_t size = lseek(capture_fd, 0, SEEK_END);
	if (make_room(saves, size + text->size, err))
		return -1;
	void *capture = mmap(NULL, size, PROT_READ, MAP_PRIVATE, capture_fd, 0);
	if (capture == MAP_FAILED)
		return error_errno(err, "cannot read the capture back");
	int status = write_both(stem, capture, size, text, err);
	munmap(capture, size);
	return status;
}
