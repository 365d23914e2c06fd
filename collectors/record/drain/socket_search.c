#include "collectors/record/drain/socket_search.h"

#include "base/clock.h"
#include "collectors/record/drain/census.h"

#define FIRST_PAUSE_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)

static void on_socket(void *context, const void *item)
{
	struct channel *channel = ((struct socket_search *)context)->drain->channel;
	const struct record_socket_census *found = item;
	struct record_socket_event event = found->event;
	event.head.time_ns = event.head.flags & RECORD_FROM_THE_START ? 0 : monotonic_ns();
	channel_send(channel, RECORD_STREAM, 0, &found->socket, sizeof(found->socket));
	channel_send(channel, RECORD_STREAM_EVENT, 0, &event, sizeof(event));
}

static void run(struct socket_search *search, uint32_t flags)
{
	struct error ignored;
	if (!search->probes || !search->probes->find_sockets_fd)
		return;
	search->probes->control->socket_flags = flags;
	census_iterate(search->probes->find_sockets_fd, sizeof(struct record_socket_census),
		       on_socket, search, &ignored);
	search->next_ns = monotonic_ns() + search->pause_ns;
	search->pause_ns += search->pause_ns < LONGEST_PAUSE_NS ? search->pause_ns / 2 : 0;
}

void socket_search_begin(struct socket_search *search, const struct probes *probes,
			 struct drain *drain)
{
	*search = (struct socket_search){ probes, drain, UINT64_MAX, FIRST_PAUSE_NS };
	run(search, RECORD_FROM_THE_START);
}

void socket_search_run_if_due(struct socket_search *search, uint64_t now_ns)
{
	if (now_ns >= search->next_ns)
		run(search, 0);
}

void socket_search_end(struct socket_search *search)
{
	run(search, RECORD_AT_THE_END);
}
