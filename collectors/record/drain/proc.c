#include "collectors/record/drain/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/process_stat.h"
#include "elf/mappings.h"

bool proc_read_facts(uint32_t pid, struct proc_facts *facts)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u", pid);
	AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);
	struct process_stat process;
	struct stat status;
	if (folder < 0 || !process_stat_read(folder, &process) || fstat(folder, &status) < 0)
		return false;
	*facts = (struct proc_facts){
		.born_realtime_ns = process.start_realtime_ns,
		.start_stack = process.start_stack,
		.start_code = process.start_code,
		.owner = status.st_uid,
	};
	return true;
}

size_t proc_count_own_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	if (!folder)
		return 0;
	size_t count = 0;
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

bool proc_clock_is_shifted(void)
{
	char text[128] = "";
	AUTO_CLOSE int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	return strcspn(text, "123456789") < strcspn(text, "\n");
}

bool proc_read_mappings(uint32_t pid, uint32_t tid,
			void (*report)(void *context, const struct mapping_report *mapping),
			void *context)
{
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	mapping_reader_open(&reader, (pid_t)pid, (pid_t)tid);
	bool any = false;
	for (struct process_mapping mapping; mapping_reader_next(&reader, &mapping); any = true) {
		/* A thread's id leads to its process's files even after the first thread's end. */
		struct mapping_report found = { .pid = tid,
						.start = mapping.start,
						.end = mapping.end,
						.offset = mapping.offset,
						.device = mapping.device,
						.inode = mapping.inode,
						.path = mapping.path };
		if (mapping.executable)
			report(context, &found);
	}
	return any;
}

int proc_open_memory(uint32_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/mem", tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_read_opened_memory(void *fd, void *to, size_t size, uint64_t address)
{
	return pread(*(const int *)fd, to, size, (off_t)address) == (ssize_t)size;
}

ssize_t proc_read_memory(uint32_t tid, uint64_t address, void *data, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
	struct iovec local = { data, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
	if (count >= 0 || errno != ENOSYS)
		return count;
	/* The kernel lacks CONFIG_CROSS_MEMORY_ATTACH. */
	AUTO_CLOSE int fd = proc_open_memory(tid);
	return fd < 0 ? -1 : pread(fd, data, size, (off_t)address);
}
