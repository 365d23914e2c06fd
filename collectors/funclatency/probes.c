#include "collectors/funclatency/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/text.h"
#include "bpf/funclatency.h"
#include "collectors/funclatency/links.h"
#include "collectors/funclatency/traceable.h"

/*
 * Up to this many, fentry comes first: it costs least per call and has room for any number at once,
 * while kprobe.multi keeps only two per function and CPU. Beyond it, attaching one at a time is too
 * slow.
 */
#define FEW_FUNCTIONS 16

typedef VEC(uint32_t) index_list;

struct attempt {
	struct probes *probes;
	const struct probe_request *request;
	enum probe_kind kind;
	int programs[2];
	char *path; /* NULL for the kernel */
	__u64 cookie_flags;
	index_list refused;
	int error; /* the last refusal's */
};

const char *probe_kind_name(enum probe_kind kind)
{
	static const char *const names[] = {
		[PROBE_KPROBE_MULTI] = "kprobe.multi",
		[PROBE_FENTRY] = "fentry",
		[PROBE_KPROBE] = "kprobes",
		[PROBE_UPROBE_MULTI] = "uprobe.multi",
		[PROBE_UPROBE] = "uprobes",
	};
	return names[kind];
}

static int function_id(struct loader *loader, const char *name)
{
	const struct btf *btf = loader_btf(loader);
	return btf ? btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) : -1;
}

static bool try_fentry(struct loader *loader)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	int id = function_id(loader, "bpf_fentry_test1");
	if (id <= 0)
		return false;
	AUTO_CLOSE int program =
		link_copy_program(nothing, ARRAY_SIZE(nothing), BPF_TRACE_FENTRY, id);
	AUTO_CLOSE int link = program < 0 ? -1 : link_trampoline(program, 1, false);
	return link >= 0;
}

bool probe_kind_exists(struct loader *loader, enum probe_kind kind)
{
	switch (kind) {
	case PROBE_KPROBE_MULTI:
		return loader_has_type(loader, "bpf_kprobe_multi_link");
	case PROBE_KPROBE:
		return !access(KPROBE_PMU, F_OK);
	case PROBE_UPROBE_MULTI:
		return loader_has_type(loader, "bpf_uprobe_multi_link");
	case PROBE_UPROBE:
		return !access(UPROBE_PMU, F_OK);
	default:
		return try_fentry(loader);
	}
}

bool probe_kind_is_allowed(enum probe_kind kind)
{
	/* The kernel checks privileges before it finds that there is no such place. */
	static const char *const nowhere = "/";
	static const __u64 zero;
	struct link_sites sites = { .addresses = &zero, .cookies = &zero, .count = 1 };
	if (kind == PROBE_UPROBE)
		sites.path = nowhere;
	else
		sites.names = &nowhere;
	AUTO_CLOSE int link = link_single(-1, &sites, false);
	return link >= 0 || (errno != EACCES && errno != EPERM);
}

static int copy_program(const struct bpf_program *program, enum bpf_attach_type type, __u32 btf_id)
{
	return link_copy_program(bpf_program__insns(program), bpf_program__insn_cnt(program), type,
				 btf_id);
}

static const struct function *function_at(const struct attempt *attempt, uint32_t index)
{
	return &attempt->request->functions->list.items[index];
}

static int link_by_frame(const struct attempt *attempt, uint32_t index, bool returning)
{
	const struct function *function = function_at(attempt, index);
	int id = 0;
	vec_foreach (alias, &function->aliases)
		if (id <= 0 && alias->unique)
			id = function_id(attempt->request->loader, alias->name);
	errno = ENOENT;
	if (id <= 0)
		return -1;
	int program = copy_program(attempt->request->by_frame[returning],
				   returning ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY, id);
	int link = program < 0 ? -1 : link_trampoline(program, index, returning);
	if (link >= 0 && !returning) {
		vec_push(&attempt->probes->fentry_programs, program);
		vec_push(&attempt->probes->fds, program);
	} else {
		close_fd(&program);
	}
	return link;
}

static bool is_multi(enum probe_kind kind)
{
	return kind == PROBE_KPROBE_MULTI || kind == PROBE_UPROBE_MULTI;
}

static int link_functions(const struct attempt *attempt, const uint32_t *indexes, size_t count,
			  bool returning)
{
	if (attempt->kind == PROBE_FENTRY)
		return link_by_frame(attempt, *indexes, returning);
	AUTO_FREE const char **names = xcalloc(count, sizeof(*names));
	AUTO_FREE __u64 *addresses = xcalloc(count, sizeof(*addresses));
	AUTO_FREE __u64 *cookies = xcalloc(count, sizeof(*cookies));
	for (size_t i = 0; i < count; i++) {
		names[i] = function_at(attempt, indexes[i])->name;
		addresses[i] = function_at(attempt, indexes[i])->address;
		cookies[i] = indexes[i] | attempt->cookie_flags;
	}
	struct link_sites sites = {
		.path = attempt->path,
		.names = attempt->path || *addresses ? NULL : names,
		.addresses = addresses,
		.cookies = cookies,
		.count = count,
		.pid = attempt->path ? attempt->request->pid : 0,
	};
	return (is_multi(attempt->kind) ? link_multi : link_single)(attempt->programs[returning],
								    &sites, returning);
}

static bool link_both(struct attempt *attempt, const uint32_t *indexes, size_t count)
{
	int returning = link_functions(attempt, indexes, count, true);
	int entering = returning < 0 ? -1 : link_functions(attempt, indexes, count, false);
	if (entering < 0) {
		attempt->error = errno;
		close_fd(&returning);
		return false;
	}
	vec_push(&attempt->probes->fds, entering);
	vec_push(&attempt->probes->fds, returning);
	attempt->probes->counts[attempt->kind] += count;
	attempt->probes->total += count;
	return true;
}

/* One function that the kernel refuses fails a whole multi link, so halve until it is alone. */
static void attach_range(struct attempt *attempt, const uint32_t *indexes, size_t count)
{
	if (stop_requested(attempt->request->stop))
		return;
	if ((count == 1 || is_multi(attempt->kind)) && link_both(attempt, indexes, count))
		return;
	if (count == 1) {
		vec_push(&attempt->refused, *indexes);
		return;
	}
	attach_range(attempt, indexes, count / 2);
	attach_range(attempt, indexes + count / 2, count - count / 2);
}

static bool load_programs(struct attempt *attempt)
{
	const struct probe_request *request = attempt->request;
	enum bpf_attach_type type = attempt->kind == PROBE_KPROBE_MULTI   ? BPF_TRACE_KPROBE_MULTI
				    : attempt->kind == PROBE_UPROBE_MULTI ? ATTACH_UPROBE_MULTI
									  : 0;
	for (int i = 0; attempt->kind != PROBE_FENTRY && i < 2; i++) {
		attempt->programs[i] = copy_program(request->by_registers[i], type, 0);
		if (attempt->programs[i] < 0) {
			attempt->error = errno;
			return false;
		}
	}
	return attempt->kind != PROBE_UPROBE_MULTI || !request->pid ||
	       link_uprobe_multi_takes_processes(attempt->programs[0]);
}

/* Leaves in `pending` the functions that `kind` did not take. */
static void attach_kind(struct attempt *attempt, enum probe_kind kind, index_list *pending)
{
	struct loader *loader = attempt->request->loader;
	attempt->kind = kind;
	attempt->programs[0] = attempt->programs[1] = -1;
	/* Since 6.14 it runs on the graph tracer, which drops no return but hides its stack
	 * pointer. */
	bool no_sp = kind == PROBE_KPROBE_MULTI && loader_has_type(loader, "fprobe_hlist");
	attempt->cookie_flags = no_sp ? LATENCY_COOKIE_NO_SP : 0;
	if (load_programs(attempt)) {
		attach_range(attempt, pending->items, pending->count);
		pending->count = 0;
		vec_foreach (index, &attempt->refused)
			vec_push(pending, *index);
		vec_deinit(&attempt->refused);
	}
	close_fd(&attempt->programs[0]);
	close_fd(&attempt->programs[1]);
}

/* Best first, ending in PROBE_KINDS. */
static const enum probe_kind *choose_kinds(const struct probe_request *request, size_t count)
{
	static const enum probe_kind user[] = { PROBE_UPROBE_MULTI, PROBE_UPROBE, PROBE_KINDS };
	static const enum probe_kind few[] = { PROBE_FENTRY, PROBE_KPROBE_MULTI, PROBE_KPROBE,
					       PROBE_KINDS };
	static const enum probe_kind multi[] = { PROBE_KPROBE_MULTI, PROBE_KINDS };
	static const enum probe_kind kprobes[] = { PROBE_KPROBE, PROBE_KINDS };
	if (request->functions->path)
		return user;
	if (request->only_kprobes)
		return kprobes;
	bool many = count > FEW_FUNCTIONS && probe_kind_exists(request->loader, PROBE_KPROBE_MULTI);
	return many ? multi : few;
}

static int explain_failure(const struct attempt *attempt, bool tried, struct error *err)
{
	const struct functions *functions = attempt->request->functions;
	if (!tried)
		return error_set(err, "%s", functions->path ? NO_USER_PROBES : NO_KERNEL_PROBES);
	if ((attempt->error == EACCES || attempt->error == EPERM) &&
	    !loader_has_capability(CAP_SYS_ADMIN))
		return error_set(err, PROBES_NOT_ALLOWED, probe_kind_name(attempt->kind));
	errno = attempt->error;
	AUTO_FREE char *action = xasprintf("probe %s%s", functions->list.items[0].name,
					   functions->list.count > 1 ? " or any other match" : "");
	if (!functions->path && (errno == EINVAL || errno == ENOENT))
		return error_set(
			err,
			"cannot %s: the kernel does not let it be traced; /sys/kernel/tracing/available_filter_functions lists those that can",
			action);
	return loader_error(action, err);
}

static int attach_pending(struct attempt *attempt, index_list *pending, struct error *err)
{
	bool tried = !pending->count;
	for (const enum probe_kind *kind = choose_kinds(attempt->request, pending->count);
	     *kind != PROBE_KINDS && pending->count; kind++) {
		if (!probe_kind_exists(attempt->request->loader, *kind))
			continue;
		size_t limit = is_multi(*kind) ? PROBES_MAX : PROBES_MAX_SINGLE;
		if (pending->count > limit)
			return error_set(
				err,
				"%s functions match, and the limit with %s is %s; narrow the pattern",
				text_count(pending->count).text, probe_kind_name(*kind),
				text_count(limit).text);
		tried = true;
		attach_kind(attempt, *kind, pending);
		/* What uprobe.multi refuses, so do uprobes. */
		if (*kind == PROBE_UPROBE_MULTI && attempt->probes->total)
			break;
	}
	if (stop_requested(attempt->request->stop))
		return error_set(err, "stopped before all probes were in place");
	return attempt->probes->total ? 0 : explain_failure(attempt, tried, err);
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static bool is_listed(const struct function *function, const struct interner *names)
{
	uint32_t id;
	vec_foreach (alias, &function->aliases)
		if (intern_find(names, alias->name, strlen(alias->name), &id))
			return true;
	return false;
}

int probes_attach(struct probes *probes, const struct probe_request *request, struct error *err)
{
	const struct functions *functions = request->functions;
	/* By descriptor, so that the probes go into the very file whose symbols were read. */
	AUTO_FREE char *path =
		functions->path ? xasprintf("/proc/self/fd/%d", functions->fd) : NULL;
	struct attempt attempt = {
		.probes = probes, .request = request, .path = path, .error = EINVAL
	};
	CLEANUP(interner_deinit) struct interner traceable = { 0 };
	bool filtered =
		!path && functions->list.count > FEW_FUNCTIONS && traceable_list(&traceable);
	index_list pending = { 0 };
	for (uint32_t i = 0; i < functions->list.count; i++)
		if (!filtered || is_listed(&functions->list.items[i], &traceable))
			vec_push(&pending, i);
	allow_many_descriptors();
	int status = attach_pending(&attempt, &pending, err);
	vec_deinit(&pending);
	return status;
}

uint64_t probes_skipped_entries(const struct probes *probes)
{
	uint64_t skipped = 0;
	vec_foreach (program, &probes->fentry_programs) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);
		if (!bpf_obj_get_info_by_fd(*program, &info, &size))
			skipped += info.recursion_misses;
	}
	return skipped;
}

void probes_detach(struct probes *probes)
{
	vec_deinit(&probes->fentry_programs);
	vec_foreach (fd, &probes->fds)
		close_fd(fd);
	vec_deinit(&probes->fds);
}
