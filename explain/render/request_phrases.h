/* Words for findings about requests, which the summary, the screen, the JSON and diff share. */
#pragma once

#include "base/buf.h"
#include "base/text.h"
#include "explain/analysis/explanation.h"

/* "127.0.0.1:6379" or "/run/db.sock". */
void request_phrase_add_service(struct buf *out, const struct trace *trace,
				const struct service *service);
/* "127.0.0.1:40112" or "pid 812". Returns false, and adds nothing, if the peer is not known. */
bool request_phrase_add_peer(struct buf *out, const struct trace *trace, uint32_t socket);
/* "14:02:11.306" in this machine's zone; or "+1.306 s" if the trace has no clock. */
struct short_text request_phrase_time(const struct trace *trace, uint64_t time_ns);
/* "3 long polls and 1 stream". Returns false, and adds nothing, if there are none. */
bool request_phrase_add_unclaimed(struct buf *out, const struct service *service);

/* The summary's first sentence, about the leading service. */
void request_phrase_add_lead(struct buf *out, const struct explanation *explanation, bool is_brief);
/* What comes before the cause of the band that is told, up to "while" or a colon. */
void request_phrase_add_band(struct buf *out, const struct explanation *explanation);
