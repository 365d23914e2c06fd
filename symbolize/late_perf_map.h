/* A perf map read after the recording, as `jcmd PID Compiler.perfmap` may have written it since. */
#pragma once

#include "capture/records.h"
#include "symbolize/jit_map.h"

/* When and where a capture was recorded. */
struct recording_facts {
	char host[65];
	uint64_t start_ns, start_realtime_ns, last_ns;
};

/*
 * The map of the JIT code `file`: the one under `sysroot` if given, else this machine's if that is
 * the recorded process's own. NULL if there is none.
 */
struct jit_map *late_perf_map_read(const struct capture_file *file,
				   const struct recording_facts *recording, const char *sysroot);
