#include "collectors/common/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collectors/common/refusal.h"

/* The kernel's own "not supported", which has no name in user space. */
#define ENOTSUPP 524
#define LOG_LINES 3

/* libbpf's callback takes no context. This holds its first warning, or a verifier's last words. */
static _Thread_local char kept_log[512];

static void keep_tail(char *log, char *end)
{
	char *start = end;
	for (int lines = 0; start > log && lines <= LOG_LINES;)
		lines += *--start == '\n';
	if (end - start >= (ptrdiff_t)sizeof(kept_log))
		start = end - sizeof(kept_log) + 1;
	snprintf(kept_log, sizeof(kept_log), "%.*s", (int)(end - start), start);
}

__attribute__((format(printf, 2, 0))) static int keep_log(enum libbpf_print_level level,
							  const char *format, va_list arguments)
{
	const char *debug = getenv("WAKECHAIN_DEBUG");
	if (debug && *debug && strcmp(debug, "0") != 0)
		return vfprintf(stderr, format, arguments);
	char *text;
	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;
	char *end = strstr(text, "-- END PROG LOAD LOG");
	if (end)
		keep_tail(text, end);
	else if (!*kept_log)
		snprintf(kept_log, sizeof(kept_log), "%s", text);
	free(text);
	for (char *c = kept_log; (c = strchr(c, '\n'));)
		*c = c[1] ? ' ' : '\0';
	return 0;
}

void loader_clear_log(void)
{
	*kept_log = '\0';
}

bool loader_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

static bool first_line_has(const char *path, const char *text)
{
	char line[128] = "";
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	bool found = fgets(line, sizeof(line), file) && strstr(line, text);
	fclose(file);
	return found;
}

static const char *refusal_fix(void)
{
	if (!access("/proc/self/uid_map", F_OK) &&
	    !first_line_has("/proc/self/uid_map", "4294967295"))
		return "capabilities in a user namespace do not count for BPF; run on the host, or in a container that has no user namespace";
	return "a seccomp or security policy may forbid it; in a container, try --privileged";
}

int loader_check_privileges(struct error *err)
{
	if (!loader_has_capability(CAP_SYS_ADMIN) &&
	    !(loader_has_capability(CAP_BPF) && loader_has_capability(CAP_PERFMON)))
		return error_set(
			err,
			"tracing needs privileges: run it with sudo, or with the capabilities CAP_BPF and CAP_PERFMON%s",
			geteuid() ? "" : " (for a container: --cap-add BPF --cap-add PERFMON)");
	/* No sysctl opens this kind of map to the unprivileged. */
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, NULL, 4, 4, 1, NULL);
	if (map < 0 && errno == ENOSYS)
		return error_set(err, "this kernel has no BPF; boot one with CONFIG_BPF_SYSCALL=y");
	if (map < 0 && (errno == EPERM || errno == EACCES))
		return error_set(err, "the kernel refuses BPF: %s", refusal_fix());
	return 0;
}

int loader_check_btf(struct error *err)
{
	if (!access(KERNEL_BTF_PATH, R_OK))
		return 0;
	if (access("/sys/kernel", F_OK))
		return error_set(err, "/sys is not mounted; run `mount -t sysfs sysfs /sys`");
	return error_set(
		err,
		"this kernel has no BTF (" KERNEL_BTF_PATH
		"); boot one with CONFIG_DEBUG_INFO_BTF=y, as those of Debian 12, Ubuntu 22.04 and later are");
}

int loader_init(struct loader *loader, struct error *err)
{
	*loader = (struct loader){ 0 };
	libbpf_set_print(keep_log);
	return loader_check_privileges(err) || loader_check_btf(err) ? -1 : 0;
}

void loader_deinit(struct loader *loader)
{
	btf__free(loader->btf);
	*loader = (struct loader){ 0 };
}

const struct btf *loader_btf(struct loader *loader)
{
	if (!loader->btf_tried)
		loader->btf = btf__parse_raw(KERNEL_BTF_PATH);
	loader->btf_tried = true;
	return loader->btf;
}

static bool has(struct loader *loader, const char *name, unsigned kind)
{
	const struct btf *btf = loader_btf(loader);
	return btf && btf__find_by_name_kind(btf, name, kind) > 0;
}

bool loader_has_type(struct loader *loader, const char *name)
{
	return has(loader, name, BTF_KIND_STRUCT) || has(loader, name, BTF_KIND_UNION) ||
	       has(loader, name, BTF_KIND_ENUM) || has(loader, name, BTF_KIND_TYPEDEF);
}

bool loader_has_function(struct loader *loader, const char *name)
{
	return has(loader, name, BTF_KIND_FUNC);
}

bool loader_has_tracepoint(struct loader *loader, const char *name)
{
	AUTO_FREE char *type = xasprintf("btf_trace_%s", name);
	return has(loader, type, BTF_KIND_TYPEDEF);
}

static const char *fix_for(int error)
{
	switch (error) {
	case EPERM:
		return refusal_fix();
	case ENOMEM:
		return "free some memory, or raise this cgroup's memory.max";
	case EMFILE:
		return "raise the limit of open files with `ulimit -n`";
	default:
		return "this kernel may lack a feature (Linux 5.15 and later are tested); `wakechain doctor` checks, and WAKECHAIN_DEBUG=1 shows the whole log";
	}
}

int loader_error(const char *action, struct error *err)
{
	int error = errno == ENOTSUPP ? EOPNOTSUPP : errno;
	/* libbpf tries again without BTF after any failure, and reports the second one. */
	if (strstr(kept_log, strerror(EMFILE)))
		error = EMFILE;
	error_format(err, "cannot %s: %s; %s%s%s%s", action, strerror(error), fix_for(error),
		     *kept_log ? " [" : "", kept_log + (*kept_log == ' '), *kept_log ? "]" : "");
	loader_clear_log();
	return -1;
}

/*
 * Before Linux 6.1 a hash map takes its entries from the ordinary allocator, which can deadlock
 * where our programs run. Such a kernel logs a warning, which on some machines is a panic.
 */
static void preallocate_hash_maps(struct bpf_object *object)
{
	struct bpf_map *map;
	bpf_object__for_each_map (map, object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH ||
		    bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_HASH)
			bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_NO_PREALLOC);
}

int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton, struct error *err)
{
	if (!loader_has_type(loader, "bpf_mem_alloc"))
		preallocate_hash_maps(*skeleton->obj);
	loader_clear_log();
	if (!bpf_object__load_skeleton(skeleton))
		return 0;
	loader_error("load the BPF programs", err);
	/* Either of these replaces that error with a plainer one. */
	if (loader_btf(loader) && !refusal_check_features(loader_btf(loader), err))
		refusal_check_lockdown(err);
	return -1;
}

uint64_t loader_skipped_runs_of(int program_fd)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	return bpf_obj_get_info_by_fd(program_fd, &info, &size) ? 0 : info.recursion_misses;
}

uint64_t loader_skipped_runs(const struct bpf_object_skeleton *skeleton)
{
	uint64_t skipped = 0;
	struct bpf_program *program;
	bpf_object__for_each_program (program, *skeleton->obj)
		if (bpf_program__autoload(program))
			skipped += loader_skipped_runs_of(bpf_program__fd(program));
	return skipped;
}

int loader_attach(struct bpf_object_skeleton *skeleton, struct error *err)
{
	loader_clear_log();
	if (bpf_object__attach_skeleton(skeleton))
		return loader_error("attach the BPF programs", err);
	return 0;
}
