#include "base/process_stat.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Fields are numbered as in proc(5). */
enum {
	FIELD_NAME = 2,
	FIELD_PARENT = 4,
	FIELD_START_TIME = 22,
	FIELD_START_CODE = 26,
	FIELD_START_STACK = 28,
};

/* The name may hold spaces and parentheses, so we count from its end. */
static uint64_t field_value(const char *text, int number)
{
	const char *at = strrchr(text, ')');
	for (int field = FIELD_NAME; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool process_stat_read(int folder, struct process_stat *stat)
{
	char text[1024] = "";
	AUTO_CLOSE int fd = openat(folder, "stat", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	uint64_t boot_realtime_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	*stat = (struct process_stat){
		.start_realtime_ns =
			boot_realtime_ns + field_value(text, FIELD_START_TIME) * tick_ns,
		.start_stack = field_value(text, FIELD_START_STACK),
		.start_code = field_value(text, FIELD_START_CODE),
		.parent_pid = field_value(text, FIELD_PARENT),
	};
	return true;
}
