#include "collectors/watch/watcher.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/program.h"
#include "base/text.h"
#include "collectors/watch/cut.h"
#include "collectors/watch/suspects.h"

#define SHORTEST_RENEWAL_NS NS_PER_S

enum {
	RENEWAL_BYTES =
		8 << 20, /* of new definitions, unless WAKECHAIN_RENEWAL_BYTES says otherwise */
	REST_PER_WORK = 10,
	/* So many saves may follow each other quickly. Each half of a window allows one more. */
	BURST_OF_SAVES = 24,
	WATCHER_NICENESS = 0,
};

struct watcher {
	const struct watch_options *options;
	pthread_t thread;
	struct chunk_queue *queue;
	struct sink_wishes *wishes;
	atomic_bool is_done; /* it ends a session that is for one window */
	struct window window;
	struct suspects suspects;
	uint64_t renewal_bytes, renewed_ns;

	bool awaits_census;
	const char *demand;   /* why the next draft is to be saved whatever it has, or NULL */
	uint64_t period_ns;   /* when --every next makes a demand */
	uint64_t rested_ns;   /* before which no suspect is checked */
	uint64_t burst_ns;    /* grows with each save; see BURST_OF_SAVES */
	struct draft open;    /* the first draft that had the stalls which are being waited for */
	uint64_t deadline_ns; /* for those, or 0 */
	stall_vec saved;      /* all stalls of the last save */
	bool has_told_of_memory, is_in_storm, is_in_hang;
};

bool watcher_is_signalled(const struct watch_options *options)
{
	struct signalfd_siginfo info;
	return read(options->signal_fd, &info, sizeof(info)) > 0;
}

static uint64_t limit_of(const struct watcher *watcher, const struct stall *stall)
{
	return stall->tid ? watcher->suspects.limits.wait_ns : watcher->suspects.limits.request_ns;
}

/* A stall that began before a draft seems to start with it, or with its first retry there. */
static bool was_saved(const struct watcher *watcher, const struct draft *draft,
		      const struct stall *stall)
{
	bool is_older =
		stall->start_ns <= draft->start_ns + (stall->tid ? limit_of(watcher, stall) : 0);
	vec_foreach (saved, &watcher->saved)
		if (saved->tid == stall->tid &&
		    (saved->start_ns == stall->start_ns ||
		     ((is_older || stall->tid) && saved->start_ns <= stall->end_ns &&
		      stall->start_ns < saved->end_ns) ||
		     (is_older && saved->is_open && saved->start_ns <= stall->start_ns)))
			return true;
	return false;
}

struct news {
	stall_vec stalls;    /* that no save has been made for */
	uint64_t trigger_ns; /* when the first of them became one */
	size_t open, open_requests;
	bool has_old_open_request;
};

static struct news find_news(const struct watcher *watcher, const struct draft *draft)
{
	struct news news = { .trigger_ns = UINT64_MAX };
	vec_foreach (stall, &draft->stalls) {
		bool is_open_request = stall->is_open && !stall->tid;
		if (was_saved(watcher, draft, stall)) {
			news.has_old_open_request |= is_open_request;
			continue;
		}
		vec_push(&news.stalls, *stall);
		news.trigger_ns = MIN(news.trigger_ns, stall->start_ns + limit_of(watcher, stall));
		news.open += stall->is_open;
		news.open_requests += is_open_request;
	}
	return news;
}

static void remember_stalls(struct watcher *watcher, const struct draft *draft)
{
	watcher->saved.count = 0;
	vec_foreach (stall, &draft->stalls)
		vec_push(&watcher->saved, *stall);
}

static void save(struct watcher *watcher, const struct draft *draft, const struct news *news)
{
	uint64_t half_ns = watcher->options->keep_ns / 2;
	bool is_same_hang = !watcher->demand && news->has_old_open_request &&
			    news->open_requests == news->stalls.count;
	if (is_same_hang && !watcher->is_in_hang)
		program_note(
			"more requests are stuck behind those of the last save; they get no save of their own");
	watcher->is_in_hang = is_same_hang;
	remember_stalls(watcher, draft);
	if (is_same_hang)
		return;
	saver_save(&watcher->options->saver, draft, &news->stalls, watcher->demand);

	watcher->burst_ns = MAX(watcher->burst_ns, draft->end_ns) + half_ns;
	uint64_t ahead_ns = watcher->burst_ns - draft->end_ns;
	if (ahead_ns >= BURST_OF_SAVES * half_ns) {
		if (!watcher->is_in_storm)
			program_note(
				"stalls keep coming; while they do, there is one save every %s",
				text_duration(half_ns).text);
		watcher->is_in_storm = true;
		watcher->rested_ns = draft->end_ns + half_ns;
	}
	watcher->is_in_storm &= ahead_ns >= BURST_OF_SAVES / 2 * half_ns;
}

/* A request whose client gave up is in no later draft, so the first one is saved for it. */
static void save_first_draft(struct watcher *watcher)
{
	struct news news = find_news(watcher, &watcher->open);
	save(watcher, &watcher->open, &news);
	vec_deinit(&news.stalls);
}

/* Takes the draft over. */
static void decide(struct watcher *watcher, struct draft *draft)
{
	bool seemed_open = suspects_has_open_stall(&watcher->suspects);
	suspects_judge(&watcher->suspects, &draft->stalls);
	struct news news = find_news(watcher, draft);
	uint64_t deadline_ns = watcher->deadline_ns
				       ?: news.open
					  ? news.trigger_ns + watcher->options->keep_ns / 2
					  : 0;
	bool waits = news.open && draft->end_ns < deadline_ns && !watcher->demand &&
		     !watcher->window.last->is_last;
	if (waits && watcher->open.fd < 0) {
		watcher->open = *draft;
		*draft = (struct draft){ .fd = -1 };
	} else if (!waits) {
		if (!news.stalls.count && watcher->open.fd >= 0 && seemed_open)
			save_first_draft(watcher);
		else if (news.stalls.count || watcher->demand)
			save(watcher, draft, &news);
		draft_deinit(&watcher->open);
		watcher->suspects.all.count = 0;
	}
	watcher->deadline_ns = waits ? deadline_ns : 0;
	vec_deinit(&news.stalls);
}

static uint64_t cpu_time_ns(void)
{
	struct rusage children;
	getrusage(RUSAGE_CHILDREN, &children);
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) +
	       (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * NS_PER_S +
	       (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * NS_PER_US;
}

/* The rest that follows is bounded, so that a stall is still in the window when its turn comes. */
static void check(struct watcher *watcher)
{
	uint64_t before_ns = cpu_time_ns();
	CLEANUP(draft_deinit) struct draft draft;
	struct error err;
	if (draft_init(&draft, &watcher->window, watcher->suspects.limits, &err)) {
		program_note("cannot look at the last %s: %s",
			     text_duration(draft.end_ns - draft.start_ns).text, err.message);
		watcher->suspects.all.count = watcher->deadline_ns = 0;
		watcher->rested_ns = draft.end_ns + watcher->options->keep_ns / 2;
		draft_deinit(&watcher->open);
	} else {
		decide(watcher, &draft);
	}
	uint64_t rest_ns =
		MIN(REST_PER_WORK * (cpu_time_ns() - before_ns), watcher->options->keep_ns / 4);
	watcher->rested_ns = MAX(watcher->rested_ns, watcher->window.last->end_ns + rest_ns);
	watcher->demand = NULL;
}

static bool needs_check(const struct watcher *watcher, uint64_t now_ns)
{
	const struct suspects *suspects = &watcher->suspects;
	if (watcher->demand || (watcher->deadline_ns && now_ns >= watcher->deadline_ns))
		return true;
	return suspects->all.count && now_ns >= watcher->rested_ns &&
	       !suspects_has_open_stall(suspects);
}

static void take_demands(struct watcher *watcher, const struct chunk *chunk)
{
	const struct watch_options *options = watcher->options;
	if (!watcher->period_ns)
		watcher->period_ns = chunk->start_ns + options->keep_ns;
	if (options->only_reason) {
		watcher->is_done = chunk->end_ns >= watcher->period_ns;
		watcher->demand = chunk->is_last ? options->only_reason : NULL;
	} else if (watcher_is_signalled(options)) {
		watcher->demand = "SIGUSR1";
	} else if (options->every_ns && chunk->end_ns >= watcher->period_ns) {
		watcher->demand = "--every";
		while (watcher->period_ns <= chunk->end_ns)
			watcher->period_ns += options->every_ns;
	}
}

static void keep_chunk(struct watcher *watcher, struct chunk *chunk)
{
	struct window *window = &watcher->window;
	bool is_renewed = chunk->renewals != watcher->suspects.renewals;
	suspects_take(&watcher->suspects, chunk);
	if (!window_add(window, chunk, watcher->options->keep_ns) && !watcher->has_told_of_memory) {
		program_note("at this rate of events, memory holds only the last %s",
			     text_duration(chunk->end_ns - window->first->start_ns).text);
		watcher->has_told_of_memory = true;
	}
	if (is_renewed) {
		cut_sweep_backdrop(window);
		malloc_trim(0);
	}
	if (watcher->suspects.definition_bytes >= watcher->renewal_bytes &&
	    chunk->end_ns >= watcher->renewed_ns + SHORTEST_RENEWAL_NS) {
		watcher->suspects.definition_bytes = 0;
		watcher->renewed_ns = chunk->end_ns;
		watcher->wishes->renewal = true;
	}
}

static void *watch(void *argument)
{
	struct watcher *watcher = argument;
	/* The thread that started this one runs ahead of the target, as the drain must. */
	setpriority(PRIO_PROCESS, 0, WATCHER_NICENESS);
	for (struct chunk *chunk; (chunk = chunk_queue_take(watcher->queue));) {
		keep_chunk(watcher, chunk);
		take_demands(watcher, chunk);
		bool has_business =
			watcher->demand || watcher->deadline_ns || watcher->suspects.all.count;
		if (chunk->ends_in_census && has_business)
			check(watcher);
		watcher->awaits_census &= !chunk->ends_in_census;
		if (!watcher->awaits_census && needs_check(watcher, chunk->end_ns))
			watcher->wishes->census = watcher->awaits_census = true;
	}
	return NULL;
}

static void watcher_destroy(struct watcher *watcher)
{
	chunk_queue_destroy(watcher->queue);
	window_deinit(&watcher->window);
	suspects_deinit(&watcher->suspects);
	draft_deinit(&watcher->open);
	vec_deinit(&watcher->saved);
	free(watcher);
}

struct watcher *watcher_start(const struct watch_options *options, struct record_sink *sink,
			      struct error *err)
{
	struct watcher *watcher = xmalloc(sizeof(*watcher));
	*watcher = (struct watcher){ options, .queue = chunk_queue_create(),
				     .suspects.limits = options->saver.limits, .open.fd = -1 };
	if (!text_to_size(getenv("WAKECHAIN_RENEWAL_BYTES") ?: "", &watcher->renewal_bytes))
		watcher->renewal_bytes = RENEWAL_BYTES;
	*sink = chunk_queue_sink(watcher->queue);
	sink->full = &watcher->is_done;
	watcher->wishes = sink->wishes;
	int cause = pthread_create(&watcher->thread, NULL, watch, watcher);
	if (!cause)
		return watcher;
	error_format(err, "cannot start a thread: %s", strerror(cause));
	watcher_destroy(watcher);
	return NULL;
}

void watcher_finish(struct watcher *watcher)
{
	if (!watcher)
		return;
	chunk_queue_close(watcher->queue);
	pthread_join(watcher->thread, NULL);
	watcher_destroy(watcher);
}
