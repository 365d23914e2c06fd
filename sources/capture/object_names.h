/*
 * Reads a capture's objects. The file format stores each as a kind and a name, such as
 * "tcp from 127.0.0.1:40000". This is the only place where such a name is taken apart.
 */
#pragma once

#include "base/buf.h"
#include "capture/records.h"
#include "trace/object.h"

/*
 * The result's `path` is kept in `storage`. A name that does not have the form of its kind gives
 * an OBJECT_OTHER with that name, so that it can still be shown.
 */
struct trace_object object_names_parse(const struct capture_object *stored, struct buf *storage);
