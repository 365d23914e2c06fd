#include "symbolize/rewrite_capture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/program.h"
#include "capture/reader.h"
#include "capture/writer.h"
#include "symbolize/missing_names.h"

enum {
	READ_SIZE = 1 << 18,
	PROGRESS_RECORDS = 1 << 16,
	PROGRESS_FRAMES = 64,
};

/* The capture is read twice, and must be the same both times although it may be growing. */
struct job {
	struct input *input;
	const char *data;
	size_t size;
	void *mapping;
	struct buf copy;

	struct symbolizer *symbolizer;
	struct missing_names *missing;
	uint32_t frame_count;
	bool has_end;
};

static void job_deinit(struct job *job)
{
	symbolizer_destroy(job->symbolizer);
	missing_names_destroy(job->missing);
	if (job->mapping)
		munmap(job->mapping, job->size);
	buf_deinit(&job->copy);
	input_close(job->input);
}

static int hold_input(struct job *job, struct error *err)
{
	uint64_t offset, size;
	int fd = input_plain_file(job->input, &offset, &size);
	void *mapping =
		fd >= 0 && !offset ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	if (mapping != MAP_FAILED) {
		job->data = job->mapping = mapping;
		job->size = size;
		return 0;
	}
	ssize_t count;
	do {
		count = input_read(job->input, buf_reserve(&job->copy, READ_SIZE), READ_SIZE, err);
		if (count < 0)
			return -1;
		job->copy.size += count;
	} while (count == READ_SIZE && capture_has_magic(job->copy.data, job->copy.size));
	job->data = job->copy.data;
	job->size = job->copy.size;
	return 0;
}

/* One reading of the capture. */
struct pass {
	struct input *input;
	struct capture_reader *reader; /* NULL on failure */
};

static struct pass pass_start(const struct job *job, struct error *err)
{
	struct input *input = input_open_memory(job->data, job->size, input_name(job->input), err);
	return (struct pass){ input, input ? capture_reader_create(input, err) : NULL };
}

static void pass_end(struct pass *pass)
{
	capture_reader_destroy(pass->reader);
	input_close(pass->input);
}

/* Damage here costs nothing but those names: the recording itself is read apart. */
static void read_earlier_names(struct job *job)
{
	struct error ignored;
	CLEANUP(pass_end) struct pass pass = pass_start(job, &ignored);
	struct capture_record record;
	while (pass.reader && capture_is_named(pass.reader) &&
	       capture_read(pass.reader, &record, &ignored) > 0 && record.type == CAPTURE_NAMES)
		symbolizer_add(job->symbolizer, &record);
}

static int read_records(struct job *job, struct buf *notes, struct error *err)
{
	read_earlier_names(job);
	CLEANUP(pass_end) struct pass pass = pass_start(job, err);
	if (!pass.reader || capture_skip_names(pass.reader, err) < 0)
		return -1;
	struct capture_record record;
	int status;
	for (uint64_t count = 1; (status = capture_read(pass.reader, &record, err)) > 0; count++) {
		symbolizer_add(job->symbolizer, &record);
		missing_names_add(job->missing, &record);
		job->frame_count += record.type == CAPTURE_FRAME;
		job->has_end |= record.type == CAPTURE_END;
		if (count % PROGRESS_RECORDS == 0)
			program_progress("reading", input_progress(pass.input));
	}
	if (status == 0 && capture_warning(pass.reader))
		buf_printf(notes, "warning: %s%c", capture_warning(pass.reader), '\0');
	return status;
}

static int write_names(struct job *job, struct capture_writer *writer, struct error *err)
{
	for (uint32_t id = 1; id <= job->frame_count; id++) {
		struct named_frame named;
		symbolizer_name(job->symbolizer, id, &named);
		struct capture_record record = { .type = CAPTURE_NAMES, .names = named.names };
		if (capture_write(writer, &record, err) < 0)
			return -1;
		if (id % PROGRESS_FRAMES == 0)
			program_progress("naming", (double)id / job->frame_count);
	}
	return capture_flush(writer, err);
}

static int write_capture(struct job *job, int fd, const char *name, struct error *err)
{
	CLEANUP(pass_end) struct pass pass = pass_start(job, err);
	struct capture_writer *writer =
		pass.reader ? capture_writer_create(fd, name, true, err) : NULL;
	if (!writer)
		return -1;
	int status = write_names(job, writer, err);
	if (status == 0)
		status = capture_copy_blocks(pass.reader, writer, err);
	capture_writer_destroy(writer);
	return status;
}

/* Whether `path` is the input and someone has it open for writing, as then no lease is given. */
static bool is_being_recorded(const struct job *job, const char *path)
{
	uint64_t offset, size;
	int fd = input_plain_file(job->input, &offset, &size);
	struct stat input, output;
	if (job->has_end || fd < 0 || fstat(fd, &input) != 0 || stat(path, &output) != 0 ||
	    input.st_dev != output.st_dev || input.st_ino != output.st_ino)
		return false;
	fcntl(fd, F_SETSIG, SIGURG); /* should the lease be broken: this one is ignored */
	if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
		return errno == EAGAIN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

/* A new recording may have moved the input aside meanwhile, and must keep the name that it took. */
static int commit_in_place(const struct job *job, struct output *output, struct buf *notes,
			   struct error *err)
{
	uint64_t offset, size;
	int fd = input_plain_file(job->input, &offset, &size);
	if (fd < 0)
		return output_commit(output, err);
	AUTO_FREE char *path = output_commit_over(output, fd, err);
	if (path && strcmp(path, input_name(job->input)) != 0)
		buf_printf(notes, "another file has become %s, so this capture is now %s%c",
			   input_name(job->input), path, '\0');
	return path ? 0 : -1;
}

int rewrite_capture(const char *input_path, const char *output_path,
		    const struct symbolizer_options *options, struct buf *notes,
		    struct buf *names_note, struct error *err)
{
	CLEANUP(job_deinit)
	struct job job = { .input = input_open(input_path, err),
			   .symbolizer = symbolizer_create(options),
			   .missing = missing_names_create() };
	if (!job.input || hold_input(&job, err) < 0 || read_records(&job, notes, err) < 0)
		return -1;
	if (is_being_recorded(&job, output_path))
		return error_set(err,
				 "%s is still being recorded; wait, or name a copy with -o FILE",
				 output_path);
	struct output *output = output_open(output_path, 0600, err);
	if (!output)
		return -1;
	const char *name = strcmp(output_path, "-") == 0 ? "standard output" : output_path;
	if (write_capture(&job, fileno(output_stream(output)), name, err) < 0) {
		output_discard(output);
		return -1;
	}
	if (names_note)
		missing_names_sum_up(job.missing, job.symbolizer, names_note);
	else
		missing_names_describe(job.missing, job.symbolizer, notes);
	bool in_place = strcmp(output_path, input_name(job.input)) == 0;
	return in_place ? commit_in_place(&job, output, notes, err) : output_commit(output, err);
}
