#include "collectors/common/target.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

#define LARGEST_ID (1 << 22)
/* A scan leaves work for the next only if an unmarked process forks meanwhile. */
#define MAX_SCANS 8

bool target_parse_ids(const char *text, id_list *ids)
{
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest;) {
		uint64_t id;
		if (!text_to_u64(strsep(&rest, ","), &id) || !id || id > INT32_MAX)
			return false;
		vec_push(ids, (pid_t)id);
	}
	return true;
}

void target_options_deinit(struct target_options *options)
{
	vec_deinit(&options->pids);
	vec_deinit(&options->tids);
}

/* kill() finds any thread by its id, not only leaders. */
static bool thread_exists(pid_t tid)
{
	return tid <= LARGEST_ID && (kill(tid, 0) == 0 || errno != ESRCH);
}

static bool is_process(pid_t pid)
{
	return syscall(SYS_tgkill, pid, pid, 0) == 0 || errno != ESRCH;
}

struct process {
	pid_t pid, parent;
};

/* False for a process that has ended. A leader can be a zombie while its threads live. */
static bool read_process(pid_t pid, struct process *process)
{
	char text[512];
	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (size <= 0)
		return false;
	text[size] = '\0';
	char *field = strrchr(text, ')');
	if (!field || strlen(field) < 4)
		return false;
	char state = field[2];
	*process = (struct process){ pid, (pid_t)strtol(field + 3, &field, 10) };
	long threads = 0;
	for (int number = 5; number <= 20; number++)
		threads = strtol(field, &field, 10);
	return (state != 'Z' && state != 'X') || threads > 1;
}

static bool proc_is_ours(void)
{
	char self[16] = "";
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

static int check_ids(const struct target_options *options, struct error *err)
{
	vec_foreach (pid, &options->pids) {
		struct process process;
		if (!thread_exists(*pid))
			return error_set(err, "no process has the id %d; `ps -e` lists them", *pid);
		if (!is_process(*pid))
			return error_set(
				err,
				"%d is a thread, not a process; `grep Tgid /proc/%d/status` shows its process",
				*pid, *pid);
		errno = 0; /* ENOENT: hidden by the hidepid mount option */
		if (!read_process(*pid, &process) && errno != ENOENT)
			return error_set(err, "process %d has already exited", *pid);
	}
	vec_foreach (tid, &options->tids)
		if (!thread_exists(*tid))
			return error_set(err, "no thread has the id %d; `ps -eL` lists them", *tid);
	return 0;
}

/* The root of the hierarchy has no parent there, and is never replaced. */
static void name_cgroup(const char *path, const struct stat *status, struct target_config *config)
{
	AUTO_FREE char *real = realpath(path, NULL), *above = xasprintf("%s/..", path);
	struct stat parent;
	if (!real || stat(above, &parent) || parent.st_dev != status->st_dev)
		return;
	config->cgroup_parent_id = parent.st_ino;
	config->cgroup_name_size = 1 + snprintf((char *)config->cgroup_name,
						sizeof(config->cgroup_name), "%s", basename(real));
}

/* Also takes a path as /proc/PID/cgroup and systemd print it. */
static int find_cgroup(const struct target_options *options, struct target_config *config,
		       struct error *err)
{
	const char *path = options->cgroup;
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };
	bool exists = false;
	for (size_t i = 0; *path && i < ARRAY_SIZE(roots); i++) {
		AUTO_FREE char *full = xasprintf("%s%s", roots[i], path);
		struct stat status;
		struct statfs system;
		if (stat(full, &status) || statfs(full, &system))
			continue;
		exists = true;
		if (S_ISDIR(status.st_mode) && system.f_type == CGROUP2_SUPER_MAGIC) {
			config->cgroup_id = status.st_ino;
			if (options->follows_new_cgroup)
				name_cgroup(full, &status, config);
			return 0;
		}
	}
	return error_set(err, "%s: %s; the line 0:: of /proc/PID/cgroup shows that of a process",
			 path, exists ? "not a cgroup v2 folder" : "no such cgroup");
}

static int find_pid_namespace(__u32 *inode, struct error *err)
{
	struct stat status;
	if (!proc_is_ours())
		return error_set(
			err,
			"/proc does not show this pid namespace; mount it with `mount -t proc proc /proc`, or use `unshare --mount-proc`");
	/* The link is missing in a kernel without pid namespaces. */
	*inode = stat("/proc/self/ns/pid", &status) ? TARGET_INITIAL_PID_NAMESPACE : status.st_ino;
	return 0;
}

int target_open(struct target *target, const struct target_options *options, pid_t command,
		struct error *err)
{
	*target = (struct target){
		.options = options,
		.command = command,
		.config = {
			.own_pid = getpid(),
			.by_pid = command || options->pids.count,
			.by_tid = options->tids.count,
			.children = command || options->children,
			.no_user_threads = options->kernel_threads_only,
			.no_kernel_threads = options->user_threads_only,
		},
	};
	if (find_pid_namespace(&target->config.pid_namespace, err) || check_ids(options, err))
		return -1;
	return options->cgroup ? find_cgroup(options, &target->config, err) : 0;
}

/* Returns 1 if the key is new. */
static int mark(int map, __u32 key, __u32 value, struct error *err)
{
	if (!bpf_map_update_elem(map, &key, &value, BPF_NOEXIST))
		return 1;
	return errno == EEXIST ? 0 : error_errno(err, "cannot add an id to the target");
}

static bool is_marked(int map, __u32 key)
{
	__u32 value;
	return !bpf_map_lookup_elem(map, &key, &value);
}

/* Fills `parents` with the parent of each living process. */
static int list_processes(struct map *parents, struct error *err)
{
	DIR *proc = opendir("/proc");
	if (!proc)
		return error_errno(err, "/proc");
	for (const struct dirent *entry; (entry = readdir(proc));) {
		uint64_t pid;
		struct process process;
		if (text_to_u64(entry->d_name, &pid) && read_process((pid_t)pid, &process))
			map_slot(parents, pid)->value = process.parent;
	}
	closedir(proc);
	return 0;
}

static bool has_marked_ancestor(int map, const struct map *parents, uint64_t pid)
{
	/* The list is not of one instant, so with reused ids it could hold a cycle. */
	for (size_t steps = parents->count; steps && (pid = map_get(parents, pid)); steps--)
		if (is_marked(map, pid))
			return true;
	return false;
}

/* Returns how many were new. */
static int mark_descendants(int map, struct error *err)
{
	CLEANUP(map_deinit) struct map parents = { 0 };
	if (list_processes(&parents, err))
		return -1;
	int found = 0;
	map_foreach (process, &parents) {
		if (!has_marked_ancestor(map, &parents, process->key))
			continue;
		int added = mark(map, process->key, TARGET_MARK_NOW, err);
		if (added < 0)
			return -1;
		found += added;
	}
	return found;
}

static int mark_chosen(const struct target *target, int map, struct error *err)
{
	if (target->command && mark(map, target->command, TARGET_MARK_AFTER_EXEC, err) < 0)
		return -1;
	vec_foreach (pid, &target->options->pids)
		if (mark(map, *pid, TARGET_MARK_NOW, err) < 0)
			return -1;
	vec_foreach (tid, &target->options->tids)
		if (mark(map, *tid | TARGET_THREAD_KEY, TARGET_MARK_NOW, err) < 0)
			return -1;
	return 0;
}

int target_mark(struct target *target, const struct bpf_map *target_ids, struct error *err)
{
	int map = bpf_map__fd(target_ids);
	int scans = target->marked ? MAX_SCANS : 1;
	if (!target->marked && mark_chosen(target, map, err))
		return -1;
	target->marked = true;
	int found = target->options->children && target->options->pids.count;
	while (found > 0 && scans--)
		found = mark_descendants(map, err);
	return found < 0 ? -1 : 0;
}

static bool any_alive(int map, bool threads)
{
	__u32 key;
	for (const __u32 *last = NULL; !bpf_map_get_next_key(map, last, &key); last = &key)
		if (!!(key & TARGET_THREAD_KEY) == threads &&
		    thread_exists((pid_t)(key & ~TARGET_THREAD_KEY)))
			return true;
	return false;
}

bool target_has_ended(const struct target *target, const struct bpf_map *target_ids)
{
	int map = bpf_map__fd(target_ids);
	/* Twice, as one pass can miss a child that is added behind it while its parent exits. */
	for (int pass = 0; pass < 2; pass++)
		if ((!target->config.by_pid || any_alive(map, false)) &&
		    (!target->config.by_tid || any_alive(map, true)))
			return false;
	return true;
}
