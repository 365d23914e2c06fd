/* The ring through which a live tool sends events to collectors/common/live.c. */
#pragma once

#include "bpf/live/live.bpf.h"

#define LIVE_RING_SIZE (4 << 20)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, LIVE_RING_SIZE);
} live_ring SEC(".maps");

__u64 live_lost = 0;

static __always_inline void live_count_loss(void)
{
	__sync_fetch_and_add(&live_lost, 1);
}

static __always_inline void *live_reserve(__u64 size)
{
	void *event = bpf_ringbuf_reserve(&live_ring, size, 0);
	if (!event)
		live_count_loss();
	return event;
}

/*
 * Waking the reader would itself be an event, so it comes by the clock unless the ring is filling.
 */
static __always_inline void live_submit(void *event)
{
	bool filling = bpf_ringbuf_query(&live_ring, BPF_RB_AVAIL_DATA) > LIVE_RING_SIZE / 4;
	bpf_ringbuf_submit(event, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
