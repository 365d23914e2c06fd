#include "tests/unit/unwind_space.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "elf/mappings.h"

static struct unwind_module *open_module(struct space *space, const struct space_mapping *mapping,
					 const char *path)
{
	if (*path == '/')
		return unwind_module_from_fd(open(path, O_RDONLY | O_CLOEXEC));
	size_t size = mapping->end - mapping->start;
	AUTO_FREE void *image = xmalloc(size);
	ssize_t count = pread(space->memory, image, size, (off_t)mapping->start);
	return count > 0 ? unwind_module_from_memory(image, (size_t)count) : NULL;
}

static void add_mapping(struct space *space, const struct process_mapping *listed)
{
	struct space_mapping mapping = {
		.start = listed->start,
		.end = listed->end,
		.executable = listed->executable,
		.anonymous = *listed->path != '/' && strcmp(listed->path, "[vdso]") != 0,
	};
	if (mapping.executable && !mapping.anonymous) {
		struct map_entry *known = map_slot(&space->modules, listed->inode);
		if (!known->pointer)
			known->pointer = open_module(space, &mapping, listed->path);
		if (known->pointer &&
		    unwind_module_address(known->pointer, listed->offset, &mapping.address))
			mapping.module = known->pointer;
	}
	vec_push(&space->mappings, mapping);
}

void space_load(struct space *space, pid_t pid)
{
	AUTO_FREE char *memory = xasprintf("/proc/%d/mem", pid);
	if (space->pid)
		close(space->memory);
	space->pid = pid;
	space->memory = open(memory, O_RDONLY | O_CLOEXEC);
	space->mappings.count = 0;
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	mapping_reader_open(&reader, pid, 0);
	for (struct process_mapping listed; mapping_reader_next(&reader, &listed);)
		add_mapping(space, &listed);
}

void space_deinit(struct space *space)
{
	if (space->pid)
		close(space->memory);
	map_foreach (entry, &space->modules)
		unwind_module_destroy(entry->pointer);
	map_deinit(&space->modules);
	vec_deinit(&space->mappings);
}

static const struct space_mapping *find_mapping(const struct space *space, uint64_t address)
{
	vec_foreach (mapping, &space->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

bool space_locate(void *space, uint64_t pc, struct unwind_place *place)
{
	const struct space_mapping *mapping = find_mapping(space, pc);
	if (!mapping || !mapping->executable)
		return false;
	*place = (struct unwind_place){ mapping->module, mapping->anonymous,
					pc - mapping->start + mapping->address, NULL };
	return true;
}

struct unwind_region space_copy(struct space *space, uint64_t address, void *buffer, size_t size)
{
	const struct space_mapping *mapping = find_mapping(space, address);
	if (mapping && size > mapping->end - address)
		size = mapping->end - address;
	ssize_t count = pread(space->memory, buffer, size, (off_t)address);
	return (struct unwind_region){ address, count < 0 ? 0 : (size_t)count, buffer };
}
