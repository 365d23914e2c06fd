/* Spells the things that threads sleep on. */
#pragma once

#include "base/buf.h"
#include "trace/object.h"

/*
 * Appends "/db/wal", "pipe:[4711]", "tcp from 127.0.0.1:40112", "0x55d0c0004040" or the like. Paths
 * are not escaped. OBJECT_NONE adds nothing.
 */
void object_text_add(struct buf *out, const struct trace_object *object);
/* Of a socket, only "127.0.0.1:5432" or "/run/db". */
void object_text_add_address(struct buf *out, const struct trace_object *object);
