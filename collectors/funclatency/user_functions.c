#include "collectors/funclatency/user_functions.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "collectors/common/unprivileged.h"
#include "collectors/funclatency/code/ifunc.h"
#include "collectors/funclatency/library.h"
#include "collectors/funclatency/probe_kinds.h"
#include "collectors/funclatency/timing.h"
#include "elf/image.h"
#include "symbolize/demangle.h"

/* These are wildcards with the extensions of fnmatch(3). */
#define NOT_CALLED                                                                                 \
	"@(*.cold|*.cold.*|_start|_dl_start_user|_dl_runtime_*|__restore_rt|__start_context|__x86_return_thunk)"
#define USES_RETURN_ADDRESS                                                                        \
	"@(__x86.get_pc_thunk.*|__x86_indirect_thunk*|?(_|sig|__sig)setjmp|getcontext|swapcontext|vfork|dlopen|dlmopen|dlsym|dlvsym|_Unwind_*|__cxa_throw|__cxa_rethrow)"
/* glibc leaves one such symbol in a library whose functions have all moved to libc. */
#define STUB_MARK "__lib*_version_placeholder"

/* All the symbols at one address. */
struct match {
	uint64_t address;
	char *name; /* of the first that matches */
	bool mangled, is_ifunc, not_called, uses_return_address;
};

struct search {
	struct functions *functions;
	const struct pattern *pattern;
	const struct return_policy *policy;
	struct error *err;
	int status;
	bool is_stub;

	struct elf_file *file;
	struct machine_code *code;
	VEC(struct match) matches;
	struct map taken; /* the entries of the functions so far */
};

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

static void add_symbol(struct search *search, struct match *match, const struct elf_symbol *symbol)
{
	if (!match->name && (match->name = name_if_matching(search->pattern, symbol->name)))
		match->mangled = !strncmp(symbol->name, "_Z", 2) || !strncmp(symbol->name, "_R", 2);
	match->is_ifunc |= symbol->indirect;
	match->not_called |= !fnmatch(NOT_CALLED, symbol->name, FNM_EXTMATCH);
	match->uses_return_address |= !fnmatch(USES_RETURN_ADDRESS, symbol->name, FNM_EXTMATCH);
	search->is_stub |= !fnmatch(STUB_MARK, symbol->name, 0);
}

static void find_matches(struct search *search)
{
	struct match match = { 0 };
	struct elf_symbol symbol;
	for (size_t position = 0; elf_file_next(search->file, &position, &symbol);) {
		if (symbol.address != match.address) {
			if (match.name)
				vec_push(&search->matches, match);
			match = (struct match){ .address = symbol.address };
		}
		add_symbol(search, &match, &symbol);
	}
	if (match.name)
		vec_push(&search->matches, match);
}

/* Keeps the entries that no other function has: memcpy and memmove may share implementations. */
static int find_entries(struct search *search, const struct match *match, address_list *entries,
			struct error *err)
{
	if (match->not_called || machine_code_has_frame(search->code, match->address))
		return error_set(err, "is not entered by a call, so it has no time of its own");
	if (!match->is_ifunc)
		vec_push(entries, match->address);
	else if (ifunc_implementations(search->code, match->address, entries, err))
		return -1;
	size_t kept = 0;
	vec_foreach (entry, entries)
		if (!map_slot(&search->taken, *entry)->value++)
			entries->items[kept++] = *entry;
	entries->count = kept;
	return 0;
}

static int to_offsets(const struct elf_file *file, site_list *sites, struct error *err)
{
	vec_foreach (site, sites)
		if (!elf_file_offset_of(file, site->address, &site->address))
			return error_set(err, "has no code in the file");
	return 0;
}

static void add_function(struct search *search, const struct match *match)
{
	struct functions *functions = search->functions;
	struct timing_request request = { .uses_return_address = match->uses_return_address };
	struct function function = { 0 };
	struct error why;
	if (find_entries(search, match, &request.entries, &why) ||
	    (request.entries.count &&
	     (timing_choose(search->code, search->policy, &request, &function, &why) ||
	      to_offsets(search->file, &function.sites, &why)))) {
		functions_leave_out(functions, match->name, why.message);
		vec_deinit(&function.sites);
	} else if (request.entries.count) {
		function.name = xstrdup(match->name);
		vec_push(&functions->list, function);
		functions->may_throw |= match->mangled && function.by_exits;
		functions->has_ifunc |= match->is_ifunc;
	}
	vec_deinit(&request.entries);
}

static int add_functions(struct search *search)
{
	struct functions *functions = search->functions;
	if (elf_file_is_go(search->file))
		return error_set(
			search->err,
			"%s is a Go program, and return probes crash those, while probes on exits lose a call whenever Go moves its stack; `wakechain offcputime` or Go's own profiler can tell where its time goes",
			functions->path);
	elf_file_add_debug(search->file, functions->path, NULL);
	functions->stripped = elf_file_is_stripped(search->file) &&
			      !elf_image_section_of_type(elf_file_image(search->file), SHT_SYMTAB);
	find_matches(search);
	if (search->matches.count > PROBES_MAX)
		return error_set(
			search->err, "%s functions match, and the limit is %s; narrow the pattern",
			text_count(search->matches.count).text, text_count(PROBES_MAX).text);
	search->code = search->matches.count ? machine_code_create(search->file) : NULL;
	/* An implementation that matches by its own name goes by that, and not by its ifunc's. */
	for (int ifuncs = 0; ifuncs < 2; ifuncs++)
		vec_foreach (match, &search->matches)
			if (match->is_ifunc == ifuncs)
				add_function(search, match);
	return 0;
}

static void read_file(void *context)
{
	struct search *search = context;
	const struct functions *functions = search->functions;
	search->file = elf_file_from_fd(fcntl(functions->fd, F_DUPFD_CLOEXEC, 0));
	search->status = search->file
				 ? add_functions(search)
				 : error_set(search->err, "%s is not an ELF program or library",
					     functions->path);
	vec_foreach (match, &search->matches)
		free(match->name);
	vec_deinit(&search->matches);
	map_deinit(&search->taken);
	machine_code_destroy(search->code);
	elf_file_destroy(search->file);
}

static int search_file(struct search *search, struct return_policy *policy, const char *name,
		       const struct return_request *request)
{
	struct functions *functions = search->functions;
	const id_list *pids = &request->target->pids;
	functions->fd = library_open(name, pids->count ? pids->items[0] : 0, request->command,
				     &functions->path, search->err);
	if (functions->fd < 0)
		return -1;
	return_policy_init(policy, request, functions->fd, functions->path);
	struct unprivileged_work work = {
		.name = "functions",
		.reads_any_file = true,
		.run = read_file,
		.context = search,
	};
	return unprivileged_run(&work, search->err) ?: search->status;
}

int user_functions_find(struct functions *functions, struct return_policy *policy,
			const struct pattern *pattern, const struct return_request *request,
			struct error *err)
{
	struct search first = {
		.functions = functions, .pattern = pattern, .policy = policy, .err = err
	};
	struct search second = first;
	const char *name = pattern->library, *slash = strrchr(name, '/');
	int status = search_file(&first, policy, name, request);
	bool matched = functions->list.count || functions->left_out_count;
	if (!library_moved_to_libc(name) || (slash && status) || (matched && !first.is_stub))
		return status;
	functions_deinit(functions);
	return_policy_deinit(policy);
	AUTO_FREE char *libc =
		slash ? xasprintf("%.*s/libc.so.6", (int)(slash - name), name) : xstrdup("c");
	return search_file(&second, policy, libc, request);
}
