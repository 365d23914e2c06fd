#include "collectors/record/translate/jit_names.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/vec.h"
#include "symbolize/jit_map.h"

struct jit_frame {
	uint32_t id;
	uint64_t address, first_ns, last_ns;
	const char *saved; /* This is NULL until a name has been written. */
};

enum {
	JITDUMP,
	PERF_MAP,
	SOURCES
};

struct jit_names {
	VEC(struct jit_frame) frames;
	struct map index_by_id; /* This has each frame's index plus 1. */
	struct jit_map *maps[SOURCES];
	bool changed;
};

struct jit_names *jit_names_create(void)
{
	struct jit_names *names = xcalloc(1, sizeof(*names));
	for (int source = 0; source < SOURCES; source++)
		names->maps[source] = jit_map_create();
	return names;
}

void jit_names_destroy(struct jit_names *names)
{
	if (!names)
		return;
	for (int source = 0; source < SOURCES; source++)
		jit_map_destroy(names->maps[source]);
	vec_deinit(&names->frames);
	map_deinit(&names->index_by_id);
	free(names);
}

void jit_names_see(struct jit_names *names, uint32_t frame, uint64_t address, uint64_t time_ns)
{
	struct map_entry *index = map_slot(&names->index_by_id, frame);
	if (!index->value) {
		vec_push(&names->frames, (struct jit_frame){ frame, address, .first_ns = time_ns });
		index->value = names->frames.count;
	}
	names->frames.items[index->value - 1].last_ns = time_ns + JIT_SIGHTING_NS;
	names->changed = true;
}

static void name_frame(const struct jit_names *names, struct jit_frame *frame,
		       struct catalog *catalog)
{
	struct jit_symbol symbol;
	bool found = false, ambiguous = false;
	for (int source = 0; source < SOURCES && !found && !ambiguous; source++) {
		const struct jit_map *map = names->maps[source];
		found = jit_map_find(map, frame->address, frame->first_ns, frame->last_ns, &symbol);
		ambiguous = !found &&
			    (jit_map_find(map, frame->address, frame->first_ns, frame->first_ns,
					  &symbol) ||
			     jit_map_find(map, frame->address, UINT64_MAX, UINT64_MAX, &symbol));
	}
	const char *name = found ? symbol.name : "";
	if (frame->saved ? strcmp(name, frame->saved) == 0 : !found && !ambiguous)
		return;
	catalog_save_name(catalog, frame->id, name, found ? frame->address - symbol.start : 0);
	frame->saved = name;
}

void jit_names_update(struct jit_names *names, const struct code_file *file, bool last,
		      struct catalog *catalog)
{
	const int fds[SOURCES] = { [JITDUMP] = file->jitdump_fd, [PERF_MAP] = file->perf_map_fd };
	for (int source = 0; source < SOURCES; source++)
		if (fds[source] >= 0)
			names->changed |= (last ? jit_map_read_last : jit_map_read)(
				names->maps[source], fds[source], monotonic_ns());
	if (names->changed)
		vec_foreach (frame, &names->frames)
			name_frame(names, frame, catalog);
	names->changed = false;
}

void jit_names_forget_frames(struct jit_names *names)
{
	names->frames.count = 0;
	map_clear(&names->index_by_id);
}
