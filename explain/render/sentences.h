/* The sentences that the text and the JSON share. All are raw but the command. */
#pragma once

#include "explain/analysis/explanation.h"

/* Whether the threads did next to nothing but wait for work. */
bool words_is_quiet(const struct explanation *explanation);
/* The answer. */
void words_add_summary(struct buf *out, const struct explanation *explanation);
/* "a row lock", "a CPU". */
const char *words_wait_label(const struct wait *wait);
/* "worker", or "reader and 3 more". */
void words_add_waiters(struct buf *out, const struct explanation *explanation,
		       const struct wait *wait);
/* "gzip: running on a CPU". */
void words_add_cause(struct buf *out, const struct cause *cause);
/* "in deflate 80%, crc32 12%", "that hog had 97%", "on /var/db/wal", or nothing. */
void words_add_detail(struct buf *out, const struct causes *causes, const struct cause *cause);
/* The largest of some shares by text, as "a 60%, b 30%". False if none is worth telling. */
bool words_add_shares(struct buf *out, const struct interner *texts, const struct shares *shares,
		      uint64_t whole_ns);
/* "/var/db/wal", "0x4040 and 3 more"; false if they explain little of the whole. */
bool words_add_objects(struct buf *out, const struct causes *causes, const struct shares *objects,
		       uint64_t whole_ns);
/* A shell command that shows the chains behind the answer. */
void words_add_command(struct buf *out, const struct explanation *explanation);
