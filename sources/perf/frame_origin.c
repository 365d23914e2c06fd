#include "sources/perf/frame_origin.h"

#include "base/alloc.h"

bool frame_origin_is_jit_map(const struct perf_frame *frame)
{
	struct slice file = slice_basename(frame->module);
	uint64_t pid;
	return slice_take(&file, "perf-") && slice_take_number(&file, &pid) &&
	       slice_is(file, ".map");
}

bool frame_origin_is_jitted(const struct perf_frame *frame)
{
	struct slice file = slice_basename(frame->module);
	uint64_t number;
	return frame_origin_is_jit_map(frame) ||
	       (slice_take(&file, "jitted-") && slice_take_number(&file, &number) &&
		slice_take(&file, "-") && slice_take_number(&file, &number) &&
		slice_is(file, ".so"));
}

bool frame_origin_is_kernel_file(const struct perf_frame *frame)
{
	static const char *const endings[] = { "vmlinux", ".ko",     ".ko.xz",
					       ".ko.gz",  ".ko.zst", ".ko.debug" };
	struct slice file = slice_basename(frame->module);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (slice_ends(file, endings[i]))
			return true;
	return (slice_take(&file, "vmlinux-") || slice_take(&file, "vmlinux.")) &&
	       !slice_empty(file) && (is_digit(*file.start) || slice_is(file, "debug"));
}

bool frame_origin_is_kernel(const struct perf_frame *frame)
{
	static const char *const user_regions[] = { "[vdso",    "[vsyscall", "[vectors",
						    "[sigpage", "[heap",     "[stack",
						    "[anon",    "[uprobes",  "[JIT" };
	for (size_t i = 0; i < ARRAY_SIZE(user_regions); i++)
		if (slice_starts(frame->module, user_regions[i]))
			return false;
	return frame->kernel_address || slice_starts(frame->module, "[") ||
	       frame_origin_is_kernel_file(frame);
}
