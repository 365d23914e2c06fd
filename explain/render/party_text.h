/* Says who a party is, as its owner would know it. Names from the trace are not escaped here. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/party.h"

enum party_style {
	PARTY_ALL = 0,          /* several threads are "a and b" */
	PARTY_ANY = 1,          /* they are "a or b" */
	PARTY_WITH_STARTER = 2, /* "sleep, run by bash deploy.sh (pid 7)," */
};

/* "cc1 parser.c (pid 812)" or "writer (in shop, pid 812)". `style` has bits of enum party_style. */
void party_text_add(struct buf *out, const struct trace *trace, const struct party *party,
		    unsigned style);

/* What a process is called: the lasting part of its title, or else its job's name; or NULL. */
const char *party_text_of_process(const struct trace *trace, uint32_t id);

/*
 * The real names behind a merged one: "C1 Compiler or C2 Compiler", "w-1..w-8". `trace` may be
 * NULL.
 */
void party_text_add_family(struct buf *out, const struct trace *trace, const char *merged);
