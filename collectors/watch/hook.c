#include "collectors/watch/hook.h"

#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "collectors/watch/child.h"

enum {
	MOST_WAITING = 64
};

struct hook {
	char *script;
	uint64_t timeout_ns;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	char *stems[MOST_WAITING];
	size_t added, taken;
	uint64_t last_start_ns; /* or 0 until it is to finish */
};

static void run(const struct hook *hook, const char *stem, bool is_too_late)
{
	AUTO_FREE char *capture = xasprintf("%s.data", stem), *text = xasprintf("%s.txt", stem);
	const char *argv[] = { "/bin/sh", "-c", hook->script, "sh", capture, text, NULL };
	struct child child = { argv,          "the hook", -1,   STDERR_FILENO,
			       STDERR_FILENO, NULL,       true, hook->timeout_ns };
	struct error err;
	if (is_too_late)
		program_note("the hook is not run for %s, as the watcher is ending", capture);
	else if (child_run(&child, &err))
		program_note("%s, for %s", err.message, capture);
}

static void *run_all(void *argument)
{
	struct hook *hook = argument;
	pthread_mutex_lock(&hook->lock);
	while (hook->taken < hook->added || !hook->last_start_ns) {
		if (hook->taken == hook->added) {
			pthread_cond_wait(&hook->changed, &hook->lock);
			continue;
		}
		AUTO_FREE char *stem = hook->stems[hook->taken++ % MOST_WAITING];
		bool is_too_late = hook->last_start_ns && monotonic_ns() > hook->last_start_ns;
		pthread_mutex_unlock(&hook->lock);
		run(hook, stem, is_too_late);
		pthread_mutex_lock(&hook->lock);
	}
	pthread_mutex_unlock(&hook->lock);
	return NULL;
}

static void hook_destroy(struct hook *hook)
{
	pthread_mutex_destroy(&hook->lock);
	pthread_cond_destroy(&hook->changed);
	free(hook->script);
	free(hook);
}

struct hook *hook_start(const char *command, uint64_t timeout_ns, struct error *err)
{
	struct hook *hook = xcalloc(1, sizeof(*hook));
	hook->script = xasprintf("%s \"$@\"", command);
	hook->timeout_ns = timeout_ns;
	pthread_mutex_init(&hook->lock, NULL);
	pthread_cond_init(&hook->changed, NULL);
	int cause = pthread_create(&hook->thread, NULL, run_all, hook);
	if (!cause)
		return hook;
	error_format(err, "cannot start a thread: %s", strerror(cause));
	hook_destroy(hook);
	return NULL;
}

void hook_add(struct hook *hook, const char *stem)
{
	if (!hook)
		return;
	pthread_mutex_lock(&hook->lock);
	bool has_room = hook->added - hook->taken < MOST_WAITING;
	if (has_room)
		hook->stems[hook->added++ % MOST_WAITING] = xstrdup(stem);
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	if (!has_room)
		program_note("the hook is not run for %s.data, as %d saves are waiting for it",
			     stem, MOST_WAITING);
}

void hook_finish(struct hook *hook)
{
	if (!hook)
		return;
	pthread_mutex_lock(&hook->lock);
	hook->last_start_ns = monotonic_ns() + hook->timeout_ns / 2;
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	pthread_join(hook->thread, NULL);
	hook_destroy(hook);
}
