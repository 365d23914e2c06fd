#include "symbolize/debuginfod.h"

#include <dlfcn.h>

typedef void *begin_function(void);
typedef int find_function(void *client, const unsigned char *id, int id_size, char **path);
typedef void end_function(void *client);

/* Loaded on demand: the client brings curl and some thirty libraries, which slow every start. */
static struct elf_image *fetch(const struct build_id *id, const char *function_name)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!id->size || !servers || !servers[0])
		return NULL;
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (!library)
		return NULL;
	begin_function *begin = (begin_function *)dlsym(library, "debuginfod_begin");
	find_function *find = (find_function *)dlsym(library, function_name);
	end_function *end = (end_function *)dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	int fd = -1;
	if (client) {
		fd = find(client, id->bytes, (int)id->size, NULL);
		end(client);
	}
	dlclose(library);
	return elf_image_from_fd(fd);
}

struct elf_image *debuginfod_debug_file(const struct build_id *id)
{
	return fetch(id, "debuginfod_find_debuginfo");
}

struct elf_image *debuginfod_program(const struct build_id *id)
{
	return fetch(id, "debuginfod_find_executable");
}
