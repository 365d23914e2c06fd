#include "collectors/record/identify/inspector.h"

#include <errno.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/heap.h"

/* A process without a title may yet set one, but that grows less likely as it gets older. */
#define LONGEST_PERIOD_NS (4 * NS_PER_S)
#define PATIENCE_NS (200 * NS_PER_MS)

enum {
	TITLES_PER_PERIOD = 8, /* With more titles to watch, each is looked at less often. */
	MOST_WAITING = 4096,
	MOST_WHOLE_LOOKS = 3,
};

struct watched {
	struct inspection_request request;
	uint64_t period_ns;
	uint32_t looks;
	bool needs_whole_look;
};

struct inspector {
	enum argument_policy policy;
	uint64_t title_period_ns;
	pthread_t thread;
	/* Only the thread uses this. It has each one under the time of its next look. */
	struct heap watched;

	/* The lock covers the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct inspection_request) requests;
	size_t requests_taken;
	inspection_vec results;
	bool is_looking, must_stop, is_abandoned;
};

static void watched_destroy(struct watched *watched)
{
	inspection_request_deinit(&watched->request);
	free(watched);
}

static struct watched *take_first_watched(struct inspector *inspector)
{
	struct watched *watched = heap_first(&inspector->watched)->pointer;
	heap_remove_first(&inspector->watched);
	return watched;
}

static void free_inspector(struct inspector *inspector)
{
	while (heap_first(&inspector->watched))
		watched_destroy(take_first_watched(inspector));
	heap_deinit(&inspector->watched);
	for (size_t i = inspector->requests_taken; i < inspector->requests.count; i++)
		inspection_request_deinit(&inspector->requests.items[i]);
	vec_deinit(&inspector->requests);
	vec_foreach (result, &inspector->results)
		inspection_deinit(result);
	vec_deinit(&inspector->results);
	pthread_cond_destroy(&inspector->changed);
	pthread_mutex_destroy(&inspector->lock);
	free(inspector);
}

/* Returns false once the time has come. */
static bool wait_until(struct inspector *inspector, uint64_t time_ns)
{
	struct timespec time = { (time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S) };
	return pthread_cond_timedwait(&inspector->changed, &inspector->lock, &time) != ETIMEDOUT;
}

/* Takes `watched` over. The lock is released meanwhile. */
static void look(struct inspector *inspector, struct watched *watched)
{
	inspector->is_looking = true;
	pthread_mutex_unlock(&inspector->lock);
	struct inspection found =
		inspection_make(&watched->request, inspector->policy, watched->needs_whole_look);
	watched->needs_whole_look = found.may_lack_files && ++watched->looks < MOST_WHOLE_LOOKS;
	watched->period_ns = found.has_title ? inspector->title_period_ns : 2 * watched->period_ns;
	if (watched->period_ns > LONGEST_PERIOD_NS)
		watched->period_ns = LONGEST_PERIOD_NS;
	if (found.has_ended || !watched->request.is_traced || inspector->policy == ARGUMENTS_NONE)
		watched_destroy(watched);
	else
		heap_push(&inspector->watched,
			  (struct heap_entry){ found.time_ns + watched->period_ns -
						       inspector->title_period_ns / 2,
					       .pointer = watched });

	pthread_mutex_lock(&inspector->lock);
	inspector->is_looking = false;
	pthread_cond_broadcast(&inspector->changed);
	if ((found.is_whole || found.has_title) && inspector->results.count < MOST_WAITING)
		vec_push(&inspector->results, found);
	else
		inspection_deinit(&found);
}

static void answer_requests(struct inspector *inspector)
{
	while (inspector->requests_taken < inspector->requests.count && !inspector->must_stop) {
		struct watched watched = { inspector->requests.items[inspector->requests_taken++],
					   inspector->title_period_ns / 2, 0, true };
		if (inspector->requests_taken == inspector->requests.count)
			inspector->requests_taken = inspector->requests.count = 0;
		look(inspector, xmemdup(&watched, sizeof(watched)));
	}
}

static void *inspect(void *context)
{
	struct inspector *inspector = context;
	pthread_mutex_lock(&inspector->lock);
	for (uint64_t round_ns = 0; !inspector->must_stop;) {
		answer_requests(inspector);
		uint64_t now_ns = monotonic_ns();
		for (int i = 0; now_ns >= round_ns && i < TITLES_PER_PERIOD &&
				heap_first(&inspector->watched) &&
				heap_first(&inspector->watched)->key <= now_ns;
		     i++)
			look(inspector, take_first_watched(inspector));
		if (now_ns >= round_ns)
			round_ns = now_ns + inspector->title_period_ns;
		const struct heap_entry *next = heap_first(&inspector->watched);
		uint64_t due_ns = next ? next->key : now_ns + LONGEST_PERIOD_NS;
		if (!inspector->requests.count && !inspector->must_stop)
			wait_until(inspector, due_ns > round_ns ? due_ns : round_ns);
	}
	bool is_abandoned = inspector->is_abandoned;
	pthread_mutex_unlock(&inspector->lock);
	if (is_abandoned)
		free_inspector(inspector);
	return NULL;
}

struct inspector *inspector_start(enum argument_policy policy, uint64_t title_period_ns,
				  struct error *err)
{
	struct inspector *inspector = xcalloc(1, sizeof(*inspector));
	inspector->policy = policy;
	inspector->title_period_ns = title_period_ns;
	pthread_condattr_t monotonic;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&inspector->changed, &monotonic);
	pthread_mutex_init(&inspector->lock, NULL);
	errno = pthread_create(&inspector->thread, NULL, inspect, inspector);
	if (errno) {
		error_errno(err, "cannot start a thread");
		free_inspector(inspector);
		return NULL;
	}
	pthread_setname_np(inspector->thread, "wakechain-proc");
	return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
	if (!inspector)
		return;
	pthread_t thread = inspector->thread;
	pthread_mutex_lock(&inspector->lock);
	inspector->must_stop = true;
	pthread_cond_broadcast(&inspector->changed);
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	while (inspector->is_looking && wait_until(inspector, deadline_ns))
		continue;
	bool is_abandoned = inspector->is_abandoned = inspector->is_looking;
	pthread_mutex_unlock(&inspector->lock);
	if (is_abandoned) {
		pthread_detach(thread);
		return;
	}
	pthread_join(thread, NULL);
	free_inspector(inspector);
}

void inspector_ask(struct inspector *inspector, struct inspection_request request)
{
	pthread_mutex_lock(&inspector->lock);
	if (inspector->requests.count < MOST_WAITING)
		vec_push(&inspector->requests, request);
	else
		inspection_request_deinit(&request);
	pthread_cond_broadcast(&inspector->changed);
	pthread_mutex_unlock(&inspector->lock);
}

void inspector_catch_up(struct inspector *inspector)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	pthread_mutex_lock(&inspector->lock);
	while ((inspector->requests.count || inspector->is_looking) &&
	       wait_until(inspector, deadline_ns))
		continue;
	pthread_mutex_unlock(&inspector->lock);
}

inspection_vec inspector_take(struct inspector *inspector)
{
	pthread_mutex_lock(&inspector->lock);
	inspection_vec results = inspector->results;
	inspector->results = (inspection_vec){ 0 };
	pthread_mutex_unlock(&inspector->lock);
	return results;
}
