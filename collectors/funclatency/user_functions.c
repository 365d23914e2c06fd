#include "collectors/funclatency/functions.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "collectors/funclatency/library.h"
#include "symbolize/demangle.h"
#include "symbolize/elf_file.h"

#define NOT_CALLED "is not entered by a call, so a return probe would corrupt the stack"
#define USES_RETURN "uses its own return address, which a return probe replaces"

static const struct {
	const char *wildcard, *reason;
} unsafe[] = {
	{ "*.cold", NOT_CALLED },
	{ "*.cold.*", NOT_CALLED },
	{ "_start", NOT_CALLED },
	{ "_dl_start_user", NOT_CALLED },
	{ "_dl_runtime_*", NOT_CALLED },
	{ "__restore_rt", NOT_CALLED },
	{ "__start_context", NOT_CALLED },
	{ "__x86.get_pc_thunk.*", USES_RETURN },
	{ "__x86_indirect_thunk*", USES_RETURN },
	{ "__x86_return_thunk", NOT_CALLED },
	{ "setjmp", USES_RETURN },
	{ "_setjmp", USES_RETURN },
	{ "sigsetjmp", USES_RETURN },
	{ "__sigsetjmp", USES_RETURN },
	{ "getcontext", USES_RETURN },
	{ "swapcontext", USES_RETURN },
	{ "vfork", USES_RETURN },
	{ "dlopen", USES_RETURN },
	{ "dlmopen", USES_RETURN },
	{ "dlsym", USES_RETURN },
	{ "dlvsym", USES_RETURN },
	{ "_Unwind_*", USES_RETURN },
	{ "__cxa_throw", USES_RETURN },
	{ "__cxa_rethrow", USES_RETURN },
};

/* Why the function with this name cannot be timed, or NULL. */
static const char *objection_to(const struct elf_symbol *symbol)
{
	if (symbol->indirect)
		return "only picks an implementation when the program starts (an ifunc); trace those, by a wildcard such as '__strlen_*', with the file's debug symbols installed";
	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		if (!fnmatch(unsafe[i].wildcard, symbol->name, 0))
			return unsafe[i].reason;
	return NULL;
}

/* The name to show if the symbol matches as it is or demangled, else NULL. The caller frees it. */
static char *name_if_matching(const struct pattern *pattern, const char *symbol)
{
	CLEANUP(buf_deinit) struct buf full = { 0 }, brief = { 0 };
	demangle_full(&full, symbol);
	demangle_short(&brief, symbol);
	/* f.part.0 and f.cold demangle to f, but are pieces of it. */
	bool piece = strstr(symbol, ".part") || strstr(symbol, ".cold");
	bool matching = pattern_matches(pattern, symbol) ||
			pattern_matches(pattern, buf_string(&full)) ||
			(!piece && pattern_matches(pattern, buf_string(&brief)));
	return matching ? xstrdup(buf_string(&full)) : NULL;
}

/* All the symbols at one address. */
struct aliases {
	uint64_t address;
	char *name; /* of the first that matches */
	const char *objection;
	bool mangled;
};

static void add(struct functions *functions, const struct elf_file *file, struct aliases *aliases)
{
	uint64_t offset;
	if (aliases->name && aliases->objection) {
		functions_leave_out(functions, aliases->name, aliases->objection);
	} else if (aliases->name && elf_file_offset_of(file, aliases->address, &offset)) {
		vec_push(&functions->list,
			 (struct function){ .name = aliases->name, .address = offset });
		functions->may_throw |= aliases->mangled;
		return;
	}
	free(aliases->name);
}

static void add_matching(struct functions *functions, struct elf_file *file,
			 const struct pattern *pattern)
{
	struct aliases aliases = { 0 };
	struct elf_symbol symbol;
	for (size_t position = 0; elf_file_next(file, &position, &symbol);) {
		if (symbol.address != aliases.address) {
			add(functions, file, &aliases);
			aliases = (struct aliases){ .address = symbol.address };
		}
		if (!aliases.name && (aliases.name = name_if_matching(pattern, symbol.name)))
			aliases.mangled =
				!strncmp(symbol.name, "_Z", 2) || !strncmp(symbol.name, "_R", 2);
		aliases.objection = aliases.objection ?: objection_to(&symbol);
	}
	add(functions, file, &aliases);
}

int functions_find_in_file(struct functions *functions, const struct pattern *pattern, pid_t pid,
			   const char *command, struct error *err)
{
	functions->fd = library_open(pattern->library, pid, command, &functions->path, err);
	if (functions->fd < 0)
		return -1;
	struct elf_file *file = elf_file_from_fd(fcntl(functions->fd, F_DUPFD_CLOEXEC, 0));
	if (!file)
		return error_set(err, "%s is not an ELF program or library", functions->path);
	bool is_go = elf_file_is_go(file);
	if (!is_go) {
		elf_file_add_debug(file, functions->path, NULL);
		add_matching(functions, file, pattern);
	}
	elf_file_destroy(file);
	if (is_go)
		return error_set(
			err,
			"%s is a Go program, and return probes crash those: Go moves stacks and stops at a return address that it does not know; `wakechain offcputime` or Go's own profiler can tell where its time goes",
			functions->path);
	return 0;
}
