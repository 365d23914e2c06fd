#include "explain/render/request_phrases.h"

#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "explain/render/object_text.h"
#include "explain/render/screen.h"

void request_phrase_add_service(struct buf *out, const struct trace *trace,
				const struct service *service)
{
	object_text_add_address(out, &trace->objects.items[service->object]);
}

bool request_phrase_add_peer(struct buf *out, const struct trace *trace, uint32_t socket)
{
	const struct trace_object *peer =
		&trace->objects.items[trace->sockets.by_id.items[socket].object];
	if (peer->socket.peer_pid)
		buf_printf(out, "pid %u", peer->socket.peer_pid);
	else if (peer->socket.protocol == SOCKET_TCP)
		object_text_add_address(out, peer);
	return peer->socket.peer_pid || peer->socket.protocol == SOCKET_TCP;
}

struct short_text request_phrase_time(const struct trace *trace, uint64_t time_ns)
{
	uint64_t ns = trace->start_realtime_ns + (time_ns - trace->start_ns);
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct short_text text = { "" };
	struct tm day;
	size_t size =
		trace->start_realtime_ns && localtime_r(&seconds, &day)
			? strftime(text.text, sizeof(text.text), "%T", &day)
			: (size_t)snprintf(text.text, sizeof(text.text), "+%u", (unsigned)seconds);
	snprintf(text.text + size, sizeof(text.text) - size, ".%03u%s",
		 (unsigned)(ns % NS_PER_S / NS_PER_MS), trace->start_realtime_ns ? "" : " s");
	return text;
}

static void add_count(struct buf *out, uint64_t count, const char *noun)
{
	buf_printf(out, "%s %s%s", text_count(count).text, noun, count == 1 ? "" : "s");
}

bool request_phrase_add_unclaimed(struct buf *out, const struct service *service)
{
	if (service->long_polls)
		add_count(out, service->long_polls, "long poll");
	buf_add_string(out, service->long_polls && service->streams ? " and " : "");
	if (service->streams) {
		add_count(out, service->streams, "stream");
		buf_add_string(out, " whose requests and replies do not alternate");
	}
	return service->long_polls || service->streams;
}

static void add_open(struct buf *out, const struct band *open)
{
	add_count(out, open->count, "request");
	buf_printf(out, " %s still open at the end, after %s%s", open->count == 1 ? "was" : "were",
		   open->longest->is_older ? "at least "
		   : open->count > 1       ? "up to "
					   : "",
		   text_duration(open->longest->ns).text);
}

static void add_figures(struct buf *out, const struct service_findings *found, bool is_brief)
{
	uint64_t count = found->bands[BAND_ALL].count;
	if (!count)
		buf_add_string(out, " was answered");
	else
		buf_printf(out, " took %s%s", text_duration(found->p50_ns).text,
			   count > 1 ? " at the median" : "");
	if (count > 1 && !is_brief)
		buf_printf(out, ", and %s at p99", text_duration(found->p99_ns).text);
}

void request_phrase_add_lead(struct buf *out, const struct explanation *explanation, bool is_brief)
{
	const struct service_findings *found = explanation->requests.leader;
	const struct band *all = &found->bands[BAND_ALL], *open = &found->bands[BAND_OPEN];
	bool has_unclaimed = found->service->long_polls || found->service->streams;
	bool has_only_unclaimed = has_unclaimed && !all->count && !open->count;
	if (has_only_unclaimed) {
		buf_add_string(out, "No latency is claimed for ");
		request_phrase_add_unclaimed(out, found->service);
	} else if (all->count) {
		add_count(out, all->count, "request");
	} else {
		buf_add_string(out, "No request");
	}
	if (!is_brief) {
		buf_add_string(out, " on ");
		request_phrase_add_service(out, explanation->trace, found->service);
	}
	if (!has_only_unclaimed)
		add_figures(out, found, is_brief);
	if (open->count && !explanation->requests.told) {
		buf_add_string(out, "; ");
		add_open(out, open);
	}
	if (has_unclaimed && !has_only_unclaimed && !is_brief) {
		buf_add_string(out, "; no latency is claimed for ");
		request_phrase_add_unclaimed(out, found->service);
	}
	buf_add_string(out, ". ");
}

void request_phrase_add_band(struct buf *out, const struct explanation *explanation)
{
	const struct service_findings *found = explanation->requests.leader;
	const struct band *band = explanation->requests.told;
	uint64_t queued_ns = band->ns - band->phase_ns[PHASE_WORK];
	bool is_typical = band == &found->bands[BAND_TYPICAL];
	bool is_unaccepted = band->phase_ns[PHASE_UNACCEPTED] > queued_ns / 2;
	/*
	 * What was unread at the start may be the last bytes of a request that was already being
	 * served.
	 */
	bool is_queued = queued_ns > band->ns / 2 &&
			 (is_unaccepted || is_typical || !band->longest->is_older);
	if (is_typical) {
		buf_add_string(out, is_queued ? "A typical one spent" : "In a typical one,");
	} else if (band == &found->bands[BAND_OPEN]) {
		add_open(out, band);
	} else if (band == &found->bands[BAND_SLOW]) {
		buf_printf(out, "The slowest %s took %s on average", text_count(band->count).text,
			   text_duration(band_mean_ns(band, band->ns)).text);
	} else {
		buf_printf(out, "At %s, ",
			   request_phrase_time(explanation->trace, band->start_ns).text);
		add_count(out, band->count, "request");
		buf_printf(out, " took %s%s",
			   band->longest->is_older ? "at least "
			   : band->count > 1       ? "up to "
						   : "",
			   text_duration(band->longest->ns).text);
	}
	if (!is_queued) {
		buf_add_string(out, is_typical ? " " : ": ");
		return;
	}
	buf_printf(out, "%s %s of %s %s", is_typical ? "" : ",",
		   screen_percent(
			   (double)(is_unaccepted ? band->phase_ns[PHASE_UNACCEPTED] : queued_ns),
			   (double)band->ns)
			   .text,
		   is_typical ? "its time" : "it",
		   is_unaccepted ? "in the accept queue" : "queued unread");
	size_t size = out->size;
	buf_add_string(out, " behind one from ");
	if (is_unaccepted || !band->served_socket ||
	    !request_phrase_add_peer(out, explanation->trace, band->served_socket))
		out->size = size;
	buf_add_string(out, ", while ");
}
