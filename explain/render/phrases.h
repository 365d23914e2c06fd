/*
 * Puts single findings into words, for the screen, the JSON and diff to build on. Names from the
 * trace are not escaped here.
 */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

/* "save (db.c:12)". `source` may be NULL. */
void phrase_add_function(struct buf *out, const char *function, const char *source);
/* "fdatasync under XLogFlush (from CommitTransaction)", or nothing if the path has no call. */
void phrase_add_call_path(struct buf *out, const struct call_path *path);
/* "pack (a.c:3)", "the kernel (read) under load" or "unnamed code of libz.so.1". */
void phrase_add_sample_site(struct buf *out, const struct sample_site *site);

/*
 * The party that a cause is told about, or else its thread's name. Returns whether it ends in a
 * starter.
 */
bool phrase_add_subject(struct buf *out, const struct causes *causes, const struct cause *cause,
			const struct party *who);
/* "gzip (pid 7): running on a CPU". */
void phrase_add_cause(struct buf *out, const struct causes *causes, const struct cause *cause);
/* The same without pids and titles, so that it is true of any part of the cause's time. */
void phrase_add_cause_in_general(struct buf *out, const struct causes *causes,
				 const struct cause *cause);
/* What follows "SUBJECT was". It names only the nearest caller, to stay short. */
void phrase_add_gist(struct buf *out, const struct cause *cause);
/* "in deflate 80%, crc32 12%", or nothing. */
void phrase_add_hot_spots(struct buf *out, const struct hot_spots *spots);
/* The same, or "on that CPU: hog 97%", "on /var/db/wal", or nothing. */
void phrase_add_detail(struct buf *out, const struct causes *causes, const struct cause *cause);

/* "a row lock" or "a CPU". */
const char *phrase_wait_label(const struct wait *wait);
/* "worker (in shop, pid 7)". */
void phrase_add_waiters(struct buf *out, const struct explanation *explanation,
			const struct wait *wait);

/* A function that spells one kind of id from share_ids.h. The id is not 0. */
typedef void phrase_of_id(struct buf *out, const struct share_ids *ids, uint32_t id);

/* "postgres", or "the disk". */
phrase_of_id phrase_add_actor;
/* The same as folded lines have it: "postgres", or "[irq:block]". */
phrase_of_id phrase_add_actor_label;
phrase_of_id phrase_add_object;
/* "reached through sh > client, which waited for data from a socket (tcp 127.0.0.1:80) in get". */
phrase_of_id phrase_add_route;
/* "helper in take_jobs". */
phrase_of_id phrase_add_idle_place;

/* Lists the largest shares, as "a 60%, b 30%". Returns false if none is large enough to list. */
bool phrase_add_shares(struct buf *out, const struct share_ids *ids, const struct shares *shares,
		       uint64_t whole_ns, phrase_of_id *add_id);
/* "/var/db/wal", or "0x4040 and 3 more". Returns false if they have too little of the whole. */
bool phrase_add_objects(struct buf *out, const struct share_ids *ids, const struct shares *objects,
			uint64_t whole_ns);
