#include "collectors/funclatency/return_policy.h"

#include "base/alloc.h"
#include "collectors/funclatency/hazards.h"
#include "collectors/funclatency/library.h"

#define WAY_OUT                                                                                    \
	"--unsafe-returns uses one anyway, and a target then aborts if an exception or a panic passes through the function"

static bool is_calm_program(int fd, const char *path)
{
	struct hazards hazards = { 0 };
	if (!hazards_is_program(fd))
		return false;
	hazards_add_program(&hazards, fd, path);
	return !(hazards.found & HAZARD_UNWINDS);
}

static void add_command(struct hazards *hazards, const char *command)
{
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = library_open_program(command, &path);
	hazards_add_program(hazards, fd, path ?: command);
}

/* Returns false if the kernel cannot keep return probes to the targets. */
static bool confine(struct return_policy *policy, const struct return_request *request)
{
	bool listed = policy->return_pids.count;
	bool has_unlisted = request->command ? policy->targets_spread : !listed;
	policy->lists_all_targets = !has_unlisted;
	if (!has_unlisted || (!listed && !request->target->cgroup))
		return true;
	if (request->has_sessions) {
		policy->by_session = true;
		policy->return_pids.count = 0;
		return true;
	}
	policy->misses_children = listed && request->unsafe;
	return policy->misses_children;
}

static char *objection_to(const struct hazards *hazards, bool calm, bool listed)
{
	if (calm && listed)
		return xstrdup(
			"before Linux 6.13 it cannot be kept to a command's children; --unsafe-returns uses one in the command's own process");
	if (calm)
		return xstrdup("before Linux 6.13 it cannot be kept to a cgroup; use -p");
	if (!listed)
		return xstrdup(
			"nothing tells which programs will call it (-p or a command would); " WAY_OUT);
	return xasprintf("%s, so the target may %s; " WAY_OUT, hazards->evidence,
			 hazards->found & HAZARD_UNWINDS ? "unwind its stack"
							 : "run a program that unwinds its stack");
}

void return_policy_init(struct return_policy *policy, const struct return_request *request, int fd,
			const char *path)
{
	*policy = (struct return_policy){ .file_is_calm = is_calm_program(fd, path) };
	struct hazards hazards = { 0 };
	vec_foreach (pid, &request->target->pids) {
		hazards_add_process(&hazards, *pid);
		bool repeated = false;
		vec_foreach (earlier, &policy->return_pids)
			repeated |= *earlier == *pid;
		if (!repeated)
			vec_push(&policy->return_pids, *pid);
	}
	bool running_unwinder = hazards.found & HAZARD_UNWINDS;
	if (request->command) {
		add_command(&hazards, request->command);
		vec_push(&policy->return_pids, request->command_pid);
	}
	policy->targets_spread = hazards.found & HAZARD_SPREADS;

	bool listed = policy->return_pids.count;
	bool calm = (listed && !(hazards.found & (HAZARD_UNWINDS | HAZARD_EXECS))) ||
		    (policy->file_is_calm && !running_unwinder);
	bool confined = confine(policy, request);
	policy->risky = !calm;
	if (!confined || !(calm || request->unsafe))
		policy->objection = objection_to(&hazards, calm || request->unsafe, listed);
	else
		policy->use = listed && !hazards.found ? RETURNS_FIRST : RETURNS_IF_NEEDED;
}

void return_policy_deinit(struct return_policy *policy)
{
	free(policy->objection);
	vec_deinit(&policy->return_pids);
	*policy = (struct return_policy){ 0 };
}
