#include "collectors/common/unprivileged.h"

#include <errno.h>
#include <linux/capability.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This lives on the starter's stack, so the thread must not touch it after posting `reported`. */
struct start {
	const struct unprivileged_work *work;
	sem_t reported;
	const char *failed_call;
	int cause;
};

/*
 * Returns NULL, or the name of the call that failed. Capabilities belong to a thread, and the raw
 * system call leaves the other threads theirs.
 */
static const char *drop_capabilities(bool keep_reading)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capget, &header, had))
		return "capget";
	__u32 mask = keep_reading ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0;
	kept[0].effective = kept[0].permitted = had[0].effective & mask;
	kept[0].inheritable = had[0].inheritable & mask;
	/* Without this, root would get everything back at its next exec. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return "prctl";
	if (syscall(SYS_capset, &header, kept))
		return "capset";
	/* A sandbox may report success for a call that it has skipped. */
	errno = EPERM;
	if (syscall(SYS_capget, &header, had) || memcmp(had, kept, sizeof(kept)) != 0)
		return "capset";
	return NULL;
}

int unprivileged_become(bool reads_any_file)
{
	return drop_capabilities(reads_any_file) ? -1 : 0;
}

static void *drop_and_work(void *context)
{
	struct start *start = context;
	struct unprivileged_work work = *start->work;
	prctl(PR_SET_NAME, work.name);
	const char *failed_call = drop_capabilities(work.reads_any_file);
	start->failed_call = failed_call;
	start->cause = errno;
	sem_post(&start->reported);
	if (!failed_call)
		work.run(work.context);
	return NULL;
}

int unprivileged_start(const struct unprivileged_work *work, pthread_t *thread, struct error *err)
{
	struct start start = { .work = work };
	sem_init(&start.reported, 0, 0);
	int cause = pthread_create(thread, NULL, drop_and_work, &start);
	if (!cause)
		TEMP_FAILURE_RETRY(sem_wait(&start.reported));
	sem_destroy(&start.reported);
	if (cause)
		return error_set(err, "cannot start a thread: %s", strerror(cause));
	if (!start.failed_call)
		return 0;
	pthread_join(*thread, NULL);
	return error_set(
		err,
		"cannot give up privileges before reading the traced program's files (%s: %s); let the seccomp or security policy allow that call",
		start.failed_call, strerror(start.cause));
}

int unprivileged_run(const struct unprivileged_work *work, struct error *err)
{
	pthread_t thread;
	if (unprivileged_start(work, &thread, err) < 0)
		return -1;
	pthread_join(thread, NULL);
	return 0;
}

void unprivileged_read(void (*run)(void *context), void *context)
{
	struct error ignored;
	unprivileged_run(&(struct unprivileged_work){ "wakechain-read", false, run, context },
			 &ignored);
}
