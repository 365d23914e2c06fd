#include "collectors/watch/draft.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "collectors/watch/child.h"
#include "collectors/watch/cut.h"

#define VERB_TIMEOUT_NS (120 * NS_PER_S)

static int open_memory(struct error *err)
{
	int fd = memfd_create("wakechain-draft", MFD_CLOEXEC);
	return fd < 0 ? error_errno(err, "cannot make a file in memory") : fd;
}

/* Returns a file in memory that has the verb's output, or -1. */
static int run_verb(const char *verb, int input_fd, const char *path, const char *const *options,
		    struct error *err)
{
	AUTO_FREE char *program = program_sibling(verb, err);
	int output_fd = program ? open_memory(err) : -1;
	if (output_fd < 0)
		return -1;
	VEC(const char *) argv = { 0 };
	vec_push(&argv, program);
	for (; *options; options++)
		vec_push(&argv, *options);
	const char *rest[] = { "--", path, NULL };
	for (size_t i = 0; i < ARRAY_SIZE(rest); i++)
		vec_push(&argv, rest[i]);
	if (child_run(&(struct child){ argv.items, verb, input_fd, output_fd, -1, path, false,
				       VERB_TIMEOUT_NS },
		      err))
		close_fd(&output_fd);
	vec_deinit(&argv);
	return output_fd;
}

int draft_explain(const struct draft *draft, const char *path, const char *const *options,
		  struct buf *out, struct error *err)
{
	AUTO_CLOSE int fd = run_verb("explain", draft->fd, path, options, err);
	struct stat status;
	if (fd < 0)
		return -1;
	if (fstat(fd, &status) ||
	    pread(fd, buf_reserve(out, status.st_size), status.st_size, 0) != status.st_size)
		return error_errno(err, "cannot read what explain has written");
	out->size += status.st_size;
	return 0;
}

static int find_stalls(struct draft *draft, struct stall_limits limits, struct error *err)
{
	AUTO_FREE char *requests = xasprintf("--list-requests=%" PRIu64, limits.request_ns);
	AUTO_FREE char *waits = xasprintf("--list-waits=%" PRIu64, limits.wait_ns);
	CLEANUP(buf_deinit) struct buf list = { 0 };
	if (draft_explain(draft, "draft", (const char *[]){ requests, waits, NULL }, &list, err))
		return -1;
	vec_resize(&draft->stalls, list.size / sizeof(struct stall));
	memcpy(draft->stalls.items, list.data, draft->stalls.count * sizeof(struct stall));
	return 0;
}

int draft_init(struct draft *draft, const struct window *window, struct stall_limits limits,
	       struct error *err)
{
	*draft = (struct draft){ -1, window->first->start_ns, window->last->end_ns, { 0 } };
	AUTO_CLOSE int unnamed = open_memory(err);
	if (unnamed < 0 || cut_write(window, unnamed, err))
		return -1;
	draft->fd = run_verb("symbolize", unnamed, "draft", (const char *[]){ "--output=-", NULL },
			     err);
	if (draft->fd < 0)
		return -1;
	return limits.request_ns || limits.wait_ns ? find_stalls(draft, limits, err) : 0;
}

void draft_deinit(struct draft *draft)
{
	close_fd(&draft->fd);
	vec_deinit(&draft->stalls);
}
