/* Names for what threads sleep on. */
#pragma once

#include "base/buf.h"
#include "bpf/record/record.h"
#include "capture/records.h"

/* Appends the name of a file, pipe or socket, and returns which it is. */
enum capture_object_kind object_describe(const struct record_object *object, struct buf *name);
/* Joins the parts of a path, which come innermost first. */
void object_add_path(struct buf *name, const char (*parts)[RECORD_PATH_PART_SIZE], uint32_t count,
		     bool rooted);
