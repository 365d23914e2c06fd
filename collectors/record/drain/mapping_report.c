#include "collectors/record/drain/mapping_report.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/regular_file.h"
#include "base/text.h"

bool mapping_report_is_vdso(const struct mapping_report *mapping)
{
	return strcmp(mapping->path, "[vdso]") == 0;
}

bool mapping_report_is_anonymous(const struct mapping_report *mapping)
{
	static const char *const shared_memory[] = { "/dev/zero", "/anon_hugepage", "/SYSV" };
	for (size_t i = 0; i < ARRAY_SIZE(shared_memory); i++)
		if (text_starts_with(mapping->path, shared_memory[i]))
			return true;
	/* A memfd may hold a whole program, but these names are the code caches of runtimes. */
	if (text_starts_with(mapping->path, "/memfd:"))
		return strcasestr(mapping->path, "jit") || strstr(mapping->path, "doublemapper");
	return !mapping->inode && !mapping_report_is_vdso(mapping) &&
	       strcmp(mapping->path, "[vsyscall]") != 0;
}

bool mapping_report_is_jitdump(const struct mapping_report *mapping)
{
	return fnmatch("*/jit-[0-9]*.dump", mapping->path, 0) == 0;
}

bool mapping_report_is_outdated(const struct mapping_report *mapping, const struct stat *status)
{
	if (!mapping->time_ns)
		return false;
	uint64_t mapped_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - mapping->time_ns);
	uint64_t changed_ns = (uint64_t)status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec;
	/*
	 * Neither time is enough alone. Deleting a file moves its ctime, and a file that came out
	 * of an archive may have an mtime in the future.
	 */
	return regular_file_mtime_ns(status) > mapped_ns && changed_ns > mapped_ns &&
	       regular_file_mtime_ns(status) <= changed_ns;
}
