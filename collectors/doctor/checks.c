#include "collectors/doctor/checks.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "collectors/common/features.h"
#include "collectors/common/refusal.h"
#include "collectors/common/target.h"
#include "collectors/funclatency/probes.h"
#include "collectors/record/socket_probes.h"

#define BIT(check) (1U << CHECK_##check)
#define TRACING (BIT(PRIVILEGES) | BIT(BTF) | BIT(PROC) | BIT(BPF_FEATURES) | BIT(LOCKDOWN))
#define STACKS (TRACING | BIT(PERF_EVENTS))

const struct use tracing_uses[] = {
	{ "run", NULL, STACKS, BIT(SOCKETS) | BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "record", NULL, STACKS, BIT(SOCKETS) | BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "offcputime", NULL, STACKS, BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "offwaketime", NULL, STACKS, BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "wakeuptime", NULL, STACKS, BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "runqslower", NULL, TRACING, BIT(CGROUP) },
	{ "funclatency", "user functions", TRACING | BIT(USER_PROBES), BIT(CGROUP) },
	{ "funclatency", "kernel functions", TRACING | BIT(KERNEL_PROBES),
	  BIT(KPROBE_MULTI) | BIT(CGROUP) },
	{ "criticalstat", "-i", TRACING | BIT(IRQ_TRACEPOINTS),
	  BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ "criticalstat", "-p", TRACING | BIT(PREEMPT_TRACEPOINTS),
	  BIT(KERNEL_ADDRESSES) | BIT(CGROUP) },
	{ 0 },
};

#define UNUSED __attribute__((unused))

static int check_privileges(UNUSED struct loader *loader, struct error *err)
{
	return loader_check_privileges(err);
}

static int check_btf(UNUSED struct loader *loader, struct error *err)
{
	return loader_check_btf(err);
}

static int check_proc(UNUSED struct loader *loader, struct error *err)
{
	static const struct target_options everything;
	struct target target;
	return target_open(&target, &everything, 0, err);
}

static int check_bpf_features(struct loader *loader, struct error *err)
{
	return refusal_check_features(loader_btf(loader), err);
}

static int check_lockdown(UNUSED struct loader *loader, struct error *err)
{
	return refusal_check_lockdown(err);
}

/* The kind of event that tells of mappings; this one is never switched on. */
static int check_perf_events(UNUSED struct loader *loader, struct error *err)
{
	struct perf_event_attr dummy = {
		.size = sizeof(dummy),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &dummy, -1, sched_getcpu(), -1,
					 PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0)
		return 0;
	const char *fix =
		"a seccomp or security policy may forbid it; in a container, try --privileged";
	if (errno == ENOSYS)
		fix = "boot a kernel with CONFIG_PERF_EVENTS=y";
	else if (errno == EACCES && !loader_has_capability(CAP_SYS_ADMIN))
		fix = "run it with sudo, or run `sysctl kernel.perf_event_paranoid=2`";
	return error_set(err, "perf_event_open: %s; %s", strerror(errno), fix);
}

static int check_kernel_addresses(UNUSED struct loader *loader, struct error *err)
{
	return feature_check_kernel_addresses(err);
}

static int check_cgroup(UNUSED struct loader *loader, struct error *err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool found = false;
	for (const struct mntent *mount; mounts && !found && (mount = getmntent(mounts));)
		found = !strcmp(mount->mnt_type, "cgroup2");
	if (mounts)
		endmntent(mounts);
	return found ? 0
		     : error_set(err,
				 "--cgroup needs cgroup v2; run `mount -t cgroup2 none FOLDER`");
}

static int check_single_probes(struct loader *loader, enum probe_kind kind, struct error *err)
{
	if (!probe_kind_exists(loader, kind))
		return error_set(err, "%s",
				 kind == PROBE_UPROBE ? NO_USER_PROBES : NO_KERNEL_PROBES);
	if (!probe_kind_is_allowed(kind))
		return error_set(err, PROBES_NOT_ALLOWED, probe_kind_name(kind));
	return 0;
}

static int check_kernel_probes(struct loader *loader, struct error *err)
{
	if (probe_kind_exists(loader, PROBE_KPROBE_MULTI) ||
	    probe_kind_exists(loader, PROBE_FENTRY))
		return 0;
	return check_single_probes(loader, PROBE_KPROBE, err);
}

static int check_kprobe_multi(struct loader *loader, struct error *err)
{
	if (probe_kind_exists(loader, PROBE_KPROBE_MULTI))
		return 0;
	return error_set(
		err,
		"many kernel functions attach slowly, %d at most; boot a kernel with CONFIG_FPROBE=y",
		PROBES_MAX_SINGLE);
}

static int check_user_probes(struct loader *loader, struct error *err)
{
	if (probe_kind_exists(loader, PROBE_UPROBE_MULTI))
		return 0;
	return check_single_probes(loader, PROBE_UPROBE, err);
}

static int check_sockets(struct loader *loader, struct error *err)
{
	return socket_probes_find(loader) ? 0 : error_set(err, "%s", NO_SOCKET_PROBES);
}

static const struct {
	const char *id, *title;
	int (*run)(struct loader *loader, struct error *err);
	unsigned after;
} tests[CHECK_COUNT] = {
	[CHECK_PRIVILEGES] = { "privileges", "privileges", check_privileges, 0 },
	[CHECK_BTF] = { "btf", "BTF", check_btf, 0 },
	[CHECK_PROC] = { "proc", "/proc", check_proc, 0 },
	[CHECK_BPF_FEATURES] = { "bpf_features", "BPF features", check_bpf_features, BIT(BTF) },
	[CHECK_PERF_EVENTS] = { "perf_events", "perf events", check_perf_events, BIT(PRIVILEGES) },
	[CHECK_KERNEL_ADDRESSES] = { "kernel_addresses", "kernel names", check_kernel_addresses,
				     BIT(PRIVILEGES) },
	[CHECK_CGROUP] = { "cgroup", "cgroup v2", check_cgroup, 0 },
	[CHECK_KERNEL_PROBES] = { "kernel_probes", "kernel probes", check_kernel_probes,
				  BIT(PRIVILEGES) | BIT(BTF) },
	[CHECK_KPROBE_MULTI] = { "kprobe_multi", "kprobe.multi", check_kprobe_multi, BIT(BTF) },
	[CHECK_USER_PROBES] = { "user_probes", "uprobes", check_user_probes,
				BIT(PRIVILEGES) | BIT(BTF) },
	[CHECK_IRQ_TRACEPOINTS] = { "irq_tracepoints", "irq tracepoints",
				    feature_check_irq_tracepoints, BIT(BPF_FEATURES) },
	[CHECK_PREEMPT_TRACEPOINTS] = { "preempt_tracepoints", "preempt tracepoints",
					feature_check_preempt_tracepoints, BIT(BPF_FEATURES) },
	[CHECK_LOCKDOWN] = { "lockdown", "an unlocked kernel", check_lockdown, BIT(PRIVILEGES) },
	[CHECK_SOCKETS] = { "sockets", "requests", check_sockets,
			    BIT(PRIVILEGES) | BIT(BPF_FEATURES) },
};

void checks_run(struct check checks[CHECK_COUNT])
{
	CLEANUP(loader_deinit) struct loader loader;
	struct error told_below;
	loader_init(&loader, &told_below);
	unsigned passed = 0;
	for (size_t i = 0; i < CHECK_COUNT; i++) {
		checks[i] = (struct check){ .id = tests[i].id, .title = tests[i].title };
		if (tests[i].after & ~passed)
			checks[i].state = CHECK_UNTESTED;
		else if (tests[i].run(&loader, &checks[i].problem))
			checks[i].state = CHECK_FAILED;
		else
			passed |= 1U << i;
	}
}
