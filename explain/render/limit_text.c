#include "explain/render/limit_text.h"

#include "base/alloc.h"
#include "base/text.h"

void limit_text_add(struct buf *out, const struct limit *limit)
{
	if (limit->quota_ns) {
		buf_printf(out, "the CPU quota of cgroup %s (%s in every %s)", limit->cgroup,
			   text_duration(limit->quota_ns).text,
			   text_duration(limit->period_ns).text);
		return;
	}
	const struct {
		uint64_t value;
		struct short_text (*spell)(uint64_t);
		const char *unit;
	} rates[] = {
		{ limit->read_bytes, text_bytes, "read" },
		{ limit->write_bytes, text_bytes, "written" },
		{ limit->reads, text_count, "reads" },
		{ limit->writes, text_count, "writes" },
	};
	buf_printf(out, "the I/O limit of cgroup %s (", limit->cgroup);
	for (size_t i = 0, listed = 0; i < ARRAY_SIZE(rates); i++)
		if (rates[i].value)
			buf_printf(out, "%s%s %s", listed++ ? ", " : "",
				   rates[i].spell(rates[i].value).text, rates[i].unit);
	buf_add_string(out, " a second)");
}
