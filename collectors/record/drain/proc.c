#include "collectors/record/drain/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "elf/mappings.h"

/* Field `number` of /proc/PID/stat, as proc(5) counts them. The name before may hold anything. */
static uint64_t stat_field(const char *text, int number)
{
	const char *at = strrchr(text, ')');
	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool proc_read_facts(uint32_t pid, struct proc_facts *facts)
{
	enum {
		START_TIME = 22,
		START_STACK = 28
	};
	char path[32], text[1024];
	struct stat status;
	snprintf(path, sizeof(path), "/proc/%u", pid);
	AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int fd = folder < 0 ? -1 : openat(folder, "stat", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size <= 0 || fstat(folder, &status) < 0)
		return false;
	text[size] = '\0';
	uint64_t born_ns = stat_field(text, START_TIME) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	*facts = (struct proc_facts){
		.born_realtime_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + born_ns,
		.start_stack = stat_field(text, START_STACK),
		.owner = status.st_uid,
	};
	return true;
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

ssize_t proc_read_memory(uint32_t tid, uint64_t address, void *data, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
	struct iovec local = { data, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
	if (count >= 0 || errno != ENOSYS)
		return count;
	/* The kernel lacks CONFIG_CROSS_MEMORY_ATTACH. */
	AUTO_FREE char *path = xasprintf("/proc/%u/mem", tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -1 : pread(fd, data, size, (off_t)address);
}
