#include "tests/unit/live_process.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "elf/mappings.h"

static struct unwind_module *open_module(struct live_process *process,
					 const struct live_process_mapping *mapping,
					 const char *path)
{
	if (*path == '/') {
		vec_push(&process->files, open(path, O_RDONLY | O_CLOEXEC));
		return unwind_module_borrow_fd(*vec_last(&process->files));
	}
	size_t size = mapping->end - mapping->start;
	AUTO_FREE void *image = xmalloc(size);
	ssize_t count = pread(process->memory, image, size, (off_t)mapping->start);
	return count > 0 ? unwind_module_from_memory(image, (size_t)count) : NULL;
}

static void add_mapping(struct live_process *process, const struct process_mapping *listed)
{
	struct live_process_mapping mapping = {
		.start = listed->start,
		.end = listed->end,
		.executable = listed->executable,
		.anonymous = *listed->path != '/' && strcmp(listed->path, "[vdso]") != 0,
	};
	if (mapping.executable && !mapping.anonymous) {
		struct map_entry *known = map_slot(&process->modules, listed->inode);
		if (!known->pointer)
			known->pointer = open_module(process, &mapping, listed->path);
		if (known->pointer &&
		    unwind_module_address(known->pointer, listed->offset, &mapping.address))
			mapping.module = known->pointer;
	}
	vec_push(&process->mappings, mapping);
}

void live_process_load(struct live_process *process, pid_t pid)
{
	AUTO_FREE char *memory = xasprintf("/proc/%d/mem", pid);
	if (process->pid)
		close(process->memory);
	process->pid = pid;
	process->memory = open(memory, O_RDONLY | O_CLOEXEC);
	process->mappings.count = 0;
	CLEANUP(mapping_reader_close) struct mapping_reader reader;
	mapping_reader_open(&reader, pid, 0);
	for (struct process_mapping listed; mapping_reader_next(&reader, &listed);)
		add_mapping(process, &listed);
}

void live_process_deinit(struct live_process *process)
{
	if (process->pid)
		close(process->memory);
	map_foreach (entry, &process->modules)
		unwind_module_destroy(entry->pointer);
	vec_foreach (fd, &process->files)
		close_fd(fd);
	vec_deinit(&process->files);
	map_deinit(&process->modules);
	vec_deinit(&process->mappings);
}

static const struct live_process_mapping *find_mapping(const struct live_process *process,
						       uint64_t address)
{
	vec_foreach (mapping, &process->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

bool live_process_locate(void *process, uint64_t pc, struct unwind_place *place)
{
	const struct live_process_mapping *mapping = find_mapping(process, pc);
	if (!mapping || !mapping->executable)
		return false;
	*place = (struct unwind_place){ mapping->module, mapping->anonymous,
					pc - mapping->start + mapping->address, NULL };
	return true;
}

struct unwind_region live_process_copy(struct live_process *process, uint64_t address, void *buffer,
				       size_t size)
{
	const struct live_process_mapping *mapping = find_mapping(process, address);
	if (mapping && size > mapping->end - address)
		size = mapping->end - address;
	ssize_t count = pread(process->memory, buffer, size, (off_t)address);
	return (struct unwind_region){ address, count < 0 ? 0 : (size_t)count, buffer };
}
