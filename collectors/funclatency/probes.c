#include "collectors/funclatency/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/text.h"
#include "bpf/live/funclatency.h"
#include "collectors/funclatency/links.h"
#include "collectors/funclatency/traceable.h"

/*
 * Up to this many, fentry comes first: it costs least per call and has room for any number at once,
 * while kprobe.multi keeps only two per function and CPU. Beyond it, attaching one at a time is too
 * slow.
 */
#define FEW_FUNCTIONS 16
/* Removing a plain uprobe takes the kernel about a tenth of a second. */
#define FEW_SITES 4

typedef VEC(uint32_t) index_list;

/* How a function's end is seen. */
enum way {
	WAY_RETURN_PROBE, /* one program at the entry, and another at the return */
	WAY_SESSION,      /* one program at both */
	WAY_EXITS,        /* one program at every site */
};

struct attempt {
	struct probes *probes;
	const struct probe_request *request;
	enum probe_kind kind;
	enum way way;
	id_list pids; /* the processes whose code gets the probes, where 0 is all; borrowed */
	int programs[2];
	char *path; /* NULL for the kernel */
	__u64 cookie_flags;
	index_list refused;
	bool tried; /* the kernel has a kind that could have done */
	int error;  /* the last refusal's */
};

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
			id = probe_function_id(attempt->request->loader, alias->name);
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

/* The places of some functions, as the kernel takes them. */
struct places {
	VEC(const char *) names;
	VEC(__u64) addresses, cookies;
};

static void places_deinit(struct places *places)
{
	vec_deinit(&places->names);
	vec_deinit(&places->addresses);
	vec_deinit(&places->cookies);
}

static void add_places(struct places *places, const struct attempt *attempt, uint32_t index)
{
	const struct function *function = function_at(attempt, index);
	vec_foreach (site, &function->sites) {
		vec_push(&places->addresses, site->address);
		vec_push(&places->cookies, index | (__u64)site->roles << LATENCY_COOKIE_ROLE_SHIFT);
	}
	if (attempt->path)
		return;
	if (!function->address)
		vec_push(&places->names, function->name);
	vec_push(&places->addresses, function->address);
	vec_push(&places->cookies, index | attempt->cookie_flags);
}

static bool keep_link(struct attempt *attempt, int link)
{
	if (link < 0)
		attempt->error = errno;
	else
		vec_push(&attempt->probes->fds, link);
	return link >= 0;
}

static bool link_places(struct attempt *attempt, const struct places *places, pid_t pid,
			bool returning)
{
	int program = attempt->programs[returning];
	struct link_sites sites = {
		.path = attempt->path,
		.names = places->names.items,
		.addresses = places->addresses.items,
		.cookies = places->cookies.items,
		.count = places->addresses.count,
		.pid = pid,
		.session = attempt->way == WAY_SESSION,
	};
	if (is_multi(attempt->kind))
		return keep_link(attempt, link_multi(program, &sites, returning));
	for (; sites.count; sites.count--, sites.addresses++, sites.cookies++)
		if (!keep_link(attempt, link_single(program, &sites, returning)))
			return false;
	return true;
}

static bool link_end(struct attempt *attempt, const uint32_t *indexes, size_t count, bool returning)
{
	if (attempt->kind == PROBE_FENTRY)
		return keep_link(attempt, link_by_frame(attempt, *indexes, returning));
	CLEANUP(places_deinit) struct places places = { 0 };
	for (size_t i = 0; i < count; i++)
		add_places(&places, attempt, indexes[i]);
	vec_foreach (pid, &attempt->pids)
		if (!link_places(attempt, &places, *pid, returning))
			return false;
	return true;
}

/* Links all of their probes, or none. */
static bool link_functions(struct attempt *attempt, const uint32_t *indexes, size_t count)
{
	struct probes *probes = attempt->probes;
	size_t known = probes->fds.count;
	if ((attempt->way != WAY_RETURN_PROBE || link_end(attempt, indexes, count, true)) &&
	    link_end(attempt, indexes, count, false)) {
		probes->counts[attempt->kind] += count;
		probes->total += count;
		probes->by_exits += attempt->way == WAY_EXITS ? count : 0;
		return true;
	}
	while (probes->fds.count > known)
		close_fd(&probes->fds.items[--probes->fds.count]);
	return false;
}

/* One function that the kernel refuses fails a whole multi link, so halve until it is alone. */
static void attach_range(struct attempt *attempt, const uint32_t *indexes, size_t count)
{
	if (stop_requested(attempt->request->stop))
		return;
	if ((count == 1 || is_multi(attempt->kind)) && link_functions(attempt, indexes, count))
		return;
	if (count == 1) {
		vec_push(&attempt->refused, *indexes);
		return;
	}
	attach_range(attempt, indexes, count / 2);
	attach_range(attempt, indexes + count / 2, count - count / 2);
}

static enum bpf_attach_type attach_type(const struct attempt *attempt)
{
	if (attempt->kind == PROBE_UPROBE_MULTI)
		return attempt->way == WAY_SESSION ? ATTACH_UPROBE_SESSION : ATTACH_UPROBE_MULTI;
	return attempt->kind == PROBE_KPROBE_MULTI ? BPF_TRACE_KPROBE_MULTI : 0;
}

static bool load_programs(struct attempt *attempt)
{
	const struct probe_request *request = attempt->request;
	const struct bpf_program *const programs[][2] = {
		[WAY_RETURN_PROBE] = { request->by_registers[0], request->by_registers[1] },
		[WAY_SESSION] = { request->by_session },
		[WAY_EXITS] = { request->by_site },
	};
	for (int i = 0; attempt->kind != PROBE_FENTRY && i < 2 && programs[attempt->way][i]; i++) {
		attempt->programs[i] =
			copy_program(programs[attempt->way][i], attach_type(attempt), 0);
		if (attempt->programs[i] < 0) {
			attempt->error = errno;
			return false;
		}
	}
	return attempt->kind != PROBE_UPROBE_MULTI || !attempt->pids.items[0] ||
	       link_uprobe_multi_takes_processes(attempt->programs[0]);
}

/* Leaves in `pending` the functions that `kind` did not take. */
static void attach_kind(struct attempt *attempt, enum probe_kind kind, index_list *pending)
{
	struct loader *loader = attempt->request->loader;
	attempt->kind = kind;
	attempt->programs[0] = attempt->programs[1] = -1;
	/*
	 * Since 6.14 it runs on the graph tracer, which drops no return but hides its stack
	 * pointer.
	 */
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

static const enum probe_kind *choose_user_kinds(const struct attempt *attempt)
{
	static const enum probe_kind any[] = { PROBE_UPROBE_MULTI, PROBE_UPROBE, PROBE_KINDS };
	static const enum probe_kind multi[] = { PROBE_UPROBE_MULTI, PROBE_KINDS };
	static const enum probe_kind plain[] = { PROBE_UPROBE, PROBE_KINDS };
	static const enum probe_kind plain_first[] = { PROBE_UPROBE, PROBE_UPROBE_MULTI,
						       PROBE_KINDS };
	const struct return_policy *policy = attempt->request->policy;
	if (attempt->way == WAY_SESSION)
		return multi;
	if (attempt->way == WAY_EXITS || !attempt->pids.items[0])
		return any;
	/* return_policy.h says why plain uprobes keep better to their process. */
	if (policy->targets_spread)
		return plain;
	size_t sites = 0;
	vec_foreach (function, &attempt->request->functions->list)
		sites += function->by_exits ? 0 : function->sites.count * attempt->pids.count;
	return policy->file_is_calm || sites > FEW_SITES ? any : plain_first;
}

/* Best first, ending in PROBE_KINDS. */
static const enum probe_kind *choose_kinds(const struct attempt *attempt, size_t count)
{
	static const enum probe_kind few[] = { PROBE_FENTRY, PROBE_KPROBE_MULTI, PROBE_KPROBE,
					       PROBE_KINDS };
	static const enum probe_kind multi[] = { PROBE_KPROBE_MULTI, PROBE_KINDS };
	static const enum probe_kind kprobes[] = { PROBE_KPROBE, PROBE_KINDS };
	const struct probe_request *request = attempt->request;
	if (attempt->path)
		return choose_user_kinds(attempt);
	if (request->only_kprobes)
		return kprobes;
	bool many = count > FEW_FUNCTIONS && probe_kind_exists(request->loader, PROBE_KPROBE_MULTI);
	return many ? multi : few;
}

static int explain_failure(const struct attempt *attempt, struct error *err)
{
	const struct functions *functions = attempt->request->functions;
	if (!attempt->tried)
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
	size_t attached = attempt->probes->total;
	for (const enum probe_kind *kind = choose_kinds(attempt, pending->count);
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
		attempt->tried = true;
		attach_kind(attempt, *kind, pending);
		/* What uprobe.multi refuses, so do uprobes. */
		if (*kind == PROBE_UPROBE_MULTI && attempt->probes->total > attached)
			break;
	}
	if (stop_requested(attempt->request->stop))
		return error_set(err, "stopped before all probes were in place");
	return 0;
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

static int attach_in_kernel(struct attempt *attempt, struct error *err)
{
	const struct functions *functions = attempt->request->functions;
	CLEANUP(interner_deinit) struct interner traceable = { 0 };
	bool filtered = functions->list.count > FEW_FUNCTIONS && traceable_list(&traceable);
	index_list pending = { 0 };
	for (uint32_t i = 0; i < functions->list.count; i++)
		if (!filtered || is_listed(&functions->list.items[i], &traceable))
			vec_push(&pending, i);
	attempt->tried = !pending.count;
	int status = attach_pending(attempt, &pending, err);
	vec_deinit(&pending);
	return status;
}

/* Attaches those of the user functions that are timed in that way. */
static int attach_in_file(struct attempt *attempt, enum way way, struct error *err)
{
	const struct functions *functions = attempt->request->functions;
	index_list pending = { 0 };
	for (uint32_t i = 0; i < functions->list.count; i++)
		if (functions->list.items[i].by_exits == (way == WAY_EXITS))
			vec_push(&pending, i);
	attempt->way = way;
	int status = attach_pending(attempt, &pending, err);
	vec_deinit(&pending);
	return status;
}

static int attach_user_functions(struct attempt *attempt, struct error *err)
{
	const struct return_policy *policy = attempt->request->policy;
	/* A site that is in every process would bring a return probe at the same place with it. */
	bool has_returns = false;
	vec_foreach (function, &attempt->request->functions->list)
		has_returns |= !function->by_exits;
	if (policy->lists_all_targets && (policy->return_pids.count == 1 || has_returns))
		attempt->pids = policy->return_pids;
	if (attach_in_file(attempt, WAY_EXITS, err))
		return -1;
	if (policy->return_pids.count)
		attempt->pids = policy->return_pids;
	return attach_in_file(attempt, policy->by_session ? WAY_SESSION : WAY_RETURN_PROBE, err);
}

int probes_attach(struct probes *probes, const struct probe_request *request, struct error *err)
{
	const struct functions *functions = request->functions;
	/* By descriptor, so that the probes go into the very file whose symbols were read. */
	AUTO_FREE char *path =
		functions->path ? xasprintf("/proc/self/fd/%d", functions->fd) : NULL;
	pid_t all = 0;
	struct attempt attempt = {
		.probes = probes,
		.request = request,
		.pids = { .items = &all, .count = 1 },
		.path = path,
		.error = EINVAL,
	};
	allow_many_descriptors();
	if (path ? attach_user_functions(&attempt, err) : attach_in_kernel(&attempt, err))
		return -1;
	return probes->total ? 0 : explain_failure(&attempt, err);
}

uint64_t probes_skipped_entries(const struct probes *probes)
{
	uint64_t skipped = 0;
	vec_foreach (program, &probes->fentry_programs)
		skipped += loader_skipped_runs_of(*program);
	return skipped;
}

void probes_detach(struct probes *probes)
{
	vec_deinit(&probes->fentry_programs);
	vec_foreach (fd, &probes->fds)
		close_fd(fd);
	vec_deinit(&probes->fds);
}
