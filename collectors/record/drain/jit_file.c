#include "collectors/record/drain/jit_file.h"

#include "base/alloc.h"
#include "base/regular_file.h"
#include "collectors/record/drain/open_mapped.h"
#include "collectors/record/drain/proc.h"

struct jit_file *jit_file_create(uint64_t serial, uint32_t pid, uint32_t inner_pid)
{
	struct jit_file *jit = xmalloc(sizeof(*jit));
	*jit = (struct jit_file){
		.code = { .serial = serial,
			  .description = { .kind = CAPTURE_FILE_JIT,
					   .path = xasprintf("/tmp/perf-%u.map", inner_pid),
					   .pid = pid },
			  .fd = -1,
			  .perf_map_fd = -1,
			  .jitdump_fd = -1,
			  .memory_fd = -1 },
		.root_fd = -1,
	};
	struct proc_facts facts;
	if (proc_read_facts(pid, &facts)) {
		jit->root_fd = open_mapped_root(pid);
		jit->born_realtime_ns = facts.born_realtime_ns;
		jit->owner = facts.owner;
	}
	return jit;
}

void jit_file_destroy(struct jit_file *jit)
{
	int fds[] = { jit->code.perf_map_fd, jit->code.jitdump_fd, jit->code.memory_fd,
		      jit->root_fd };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
	free((char *)jit->code.description.path);
	free(jit);
}

/* A map that is older than the process was left behind by another process with the same id. */
static bool could_have_written(const struct jit_file *jit, const struct stat *status)
{
	return (status->st_uid == 0 || status->st_uid == jit->owner) &&
	       regular_file_mtime_ns(status) + FILE_TIME_SLACK_NS >= jit->born_realtime_ns;
}

void jit_file_find_perf_map(struct jit_file *jit)
{
	if (jit->root_fd < 0)
		return;
	int fd = open_mapped_in_root(jit->root_fd, jit->code.description.path);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && could_have_written(jit, &status)) {
		jit->code.perf_map_fd = fd;
		close_fd(&jit->root_fd);
	} else {
		close_fd(&fd);
	}
}

void jit_file_end(struct jit_file *jit)
{
	jit_file_find_perf_map(jit);
	close_fd(&jit->root_fd);
}
