/*
 * The fields of each record type, in the order that a capture holds them. The writer, the reader
 * and `wakechain dump` all walk this table. A field may be appended to a type, and never moved.
 */
#pragma once

#include <stddef.h>

#include "base/alloc.h"
#include "capture/records.h"

enum field_kind {
	/* 32-bit numbers, each kind with its own range. First the ids, by what they refer to. */
	FIELD_STRING,
	FIELD_FILE,
	FIELD_FRAME,
	FIELD_STACK,
	FIELD_NAMED_FRAME,
	FIELD_OBJECT,
	FIELD_THREAD,
	FIELD_PROCESS,
	FIELD_CGROUP,
	FIELD_NUMBER,
	FIELD_CPU,
	FIELD_FILE_KIND,
	FIELD_OBJECT_KIND,
	FIELD_ROLE,
	FIELD_SOCKET_SIDE,
	FIELD_SOCKET_WHAT,
	FIELD_GOROUTINE_WHAT,
	FIELD_RANGED_KINDS,

	FIELD_STATE = FIELD_RANGED_KINDS, /* char */
	FIELD_BOOL,
	FIELD_WIDE,    /* uint64_t */
	FIELD_ADDRESS, /* the same, shown in hexadecimal */
	FIELD_TEXT,
	/* Lists, each with a count. Only one record type has each. */
	FIELD_BUILD_ID,
	FIELD_FRAME_LIST,
	FIELD_NAME_LIST,
	FIELD_LINE_LIST,
	FIELD_ARGUMENT_LIST,
};

struct field {
	const char *name;
	enum field_kind kind;
	uint32_t offset; /* in struct capture_record */
	bool is_added;   /* to its type after the first release */
};

struct schema {
	const char *name;
	const struct field *fields;
	uint32_t count;
	bool defines; /* the first field is an id, which may be the next new one */
	bool timed;
};

enum {
	SCHEMA_TYPES = CAPTURE_GOROUTINE + 1
};

/* For code that walks the table, so that a constant entry turns into straight-line code. */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#ifdef __clang__
#define UNROLL_FIELDS /* it does so unasked */
#else
#define UNROLL_FIELDS _Pragma("GCC unroll 10")
#endif

#define FIELD_OF(type, record, field) (*(type *)((char *)(record) + (field)->offset))

/* clang-format off */
#define FIELD(name, kind, member) { name, FIELD_##kind, offsetof(struct capture_record, member), false }
#define ADDED(name, kind, member) { name, FIELD_##kind, offsetof(struct capture_record, member), true }
#define FIELDS(array) .fields = (array), .count = ARRAY_SIZE(array)
/* clang-format on */

_Static_assert(sizeof(enum capture_role) == sizeof(uint32_t), "enums are read as 32-bit numbers");

static const struct field info_fields[] = {
	FIELD("recorder", TEXT, info.recorder_version),
	FIELD("host", TEXT, info.host),
	FIELD("kernel", TEXT, info.kernel_release),
	FIELD("machine", TEXT, info.machine),
	FIELD("target", TEXT, info.target),
	FIELD("start_ns", WIDE, info.start_ns),
	FIELD("start_realtime_ns", WIDE, info.start_realtime_ns),
	FIELD("cpus", CPU, info.cpus),
	FIELD("sample_hz", NUMBER, info.sample_hz),
	FIELD("flags", NUMBER, info.flags),
};

static const struct field string_fields[] = {
	FIELD("id", STRING, string.id),
	FIELD("text", TEXT, string.text),
};

static const struct field file_fields[] = {
	FIELD("id", FILE, file.id),     FIELD("kind", FILE_KIND, file.kind),
	FIELD("path", TEXT, file.path), FIELD("build_id", BUILD_ID, file.build_id),
	FIELD("size", WIDE, file.size), FIELD("mtime_ns", WIDE, file.mtime_ns),
	FIELD("pid", NUMBER, file.pid), ADDED("runtime", TEXT, file.runtime),
};

static const struct field frame_fields[] = {
	FIELD("id", FRAME, frame.id),
	FIELD("file", FILE, frame.file),
	FIELD("address", ADDRESS, frame.address),
	FIELD("function", ADDRESS, frame.function),
};

static const struct field stack_fields[] = {
	FIELD("id", STACK, stack.id),
	FIELD("truncated", BOOL, stack.truncated),
	FIELD("frames", FRAME_LIST, stack.frames),
};

static const struct field saved_name_fields[] = {
	FIELD("frame", FRAME, saved_name.frame),     FIELD("name", TEXT, saved_name.name),
	FIELD("offset", ADDRESS, saved_name.offset), ADDED("source", TEXT, saved_name.source),
	ADDED("line", NUMBER, saved_name.line),
};

static const struct field names_fields[] = {
	FIELD("frame", NAMED_FRAME, names.frame),
	FIELD("unnamed", BOOL, names.unnamed),
	FIELD("names", NAME_LIST, names.names),
	ADDED("lines", LINE_LIST, names.names),
};

static const struct field object_fields[] = {
	FIELD("id", OBJECT, object.id),
	FIELD("kind", OBJECT_KIND, object.kind),
	FIELD("name", TEXT, object.name),
};

static const struct field thread_fields[] = {
	FIELD("id", THREAD, thread.id),
	FIELD("pid", NUMBER, thread.pid),
	FIELD("tid", NUMBER, thread.tid),
	FIELD("parent", THREAD, thread.parent),
	FIELD("name", STRING, thread.name),
	FIELD("role", ROLE, thread.role),
	FIELD("flags", NUMBER, thread.flags),
	ADDED("process", PROCESS, thread.process),
	ADDED("whole_name", STRING, thread.whole_name),
};

/* In events, what is often 0 comes last, where it takes no room. */
static const struct field sched_switch_fields[] = {
	FIELD("cpu", CPU, sched_switch.cpu),
	FIELD("prev", THREAD, sched_switch.prev),
	FIELD("next", THREAD, sched_switch.next),
	FIELD("state", STATE, sched_switch.state),
	FIELD("kernel", STACK, sched_switch.stacks.kernel),
	FIELD("user", STACK, sched_switch.stacks.user),
	FIELD("object", OBJECT, sched_switch.object),
	FIELD("owner_tid", NUMBER, sched_switch.owner_tid),
	FIELD("flags", NUMBER, sched_switch.flags),
	ADDED("runtime", STACK, sched_switch.stacks.runtime),
};

static const struct field wake_fields[] = {
	FIELD("cpu", CPU, wake.cpu),
	FIELD("waker", THREAD, wake.waker),
	FIELD("wakee", THREAD, wake.wakee),
	FIELD("kernel", STACK, wake.stacks.kernel),
	FIELD("user", STACK, wake.stacks.user),
	FIELD("flags", NUMBER, wake.flags),
	ADDED("runtime", STACK, wake.stacks.runtime),
};

static const struct field sample_fields[] = {
	FIELD("cpu", CPU, sample.cpu),
	FIELD("thread", THREAD, sample.thread),
	FIELD("kernel", STACK, sample.stacks.kernel),
	FIELD("user", STACK, sample.stacks.user),
	ADDED("runtime", STACK, sample.stacks.runtime),
};

static const struct field lost_fields[] = {
	FIELD("thread", THREAD, lost.thread),
	FIELD("count", WIDE, lost.count),
};

static const struct field end_fields[] = {
	FIELD("events", WIDE, end.events),
	FIELD("lost_events", WIDE, end.lost_events),
	FIELD("user_stacks", WIDE, end.user_stacks),
	FIELD("whole_user_stacks", WIDE, end.whole_user_stacks),
	FIELD("lost_stacks", WIDE, end.lost_stacks),
	FIELD("lost_mappings", WIDE, end.lost_mappings),
};

static const struct field process_fields[] = {
	FIELD("id", PROCESS, process.id),
	FIELD("pid", NUMBER, process.pid),
	FIELD("parent", PROCESS, process.parent),
	FIELD("cgroup", STRING, process.cgroup),
	FIELD("program", STRING, process.program),
	FIELD("flags", NUMBER, process.flags),
	FIELD("arguments", ARGUMENT_LIST, process.arguments),
};

static const struct field cgroup_fields[] = {
	FIELD("id", CGROUP, cgroup.id),
	FIELD("path", TEXT, cgroup.path),
	FIELD("quota_ns", WIDE, cgroup.quota_ns),
	FIELD("period_ns", WIDE, cgroup.period_ns),
	FIELD("read_bytes", WIDE, cgroup.read_bytes),
	FIELD("write_bytes", WIDE, cgroup.write_bytes),
	FIELD("reads", WIDE, cgroup.reads),
	FIELD("writes", WIDE, cgroup.writes),
};

static const struct field holder_fields[] = {
	FIELD("hold", NUMBER, holder.hold),
	FIELD("pid", NUMBER, holder.pid),
	FIELD("tid", NUMBER, holder.tid),
};

static const struct field held_wait_fields[] = {
	FIELD("thread", THREAD, held_wait.thread),
	FIELD("hold", NUMBER, held_wait.hold),
	FIELD("object", OBJECT, held_wait.object),
	FIELD("flags", NUMBER, held_wait.flags),
};

static const struct field throttle_fields[] = {
	FIELD("thread", THREAD, throttle.thread),
	FIELD("cgroup", CGROUP, throttle.cgroup),
	FIELD("from_ns", WIDE, throttle.from_ns),
	FIELD("to_ns", WIDE, throttle.to_ns),
};

static const struct field title_fields[] = {
	FIELD("process", PROCESS, title.process),
	FIELD("title", STRING, title.title),
};

static const struct field turn_fields[] = {
	FIELD("cpu", CPU, turn.cpu),
	FIELD("thread", THREAD, turn.thread),
};

static const struct field socket_fields[] = {
	FIELD("number", NUMBER, socket.number),
	FIELD("side", SOCKET_SIDE, socket.side),
	FIELD("tag", NUMBER, socket.tag),
	FIELD("local", TEXT, socket.local),
	FIELD("peer", TEXT, socket.peer),
	FIELD("local_port", NUMBER, socket.local_port),
	FIELD("peer_port", NUMBER, socket.peer_port),
	FIELD("peer_pid", NUMBER, socket.peer_pid),
	FIELD("bytes_read", WIDE, socket.bytes_read),
	FIELD("bytes_sent", WIDE, socket.bytes_sent),
};

static const struct field socket_event_fields[] = {
	FIELD("socket", NUMBER, socket_event.socket), FIELD("what", SOCKET_WHAT, socket_event.what),
	FIELD("thread", THREAD, socket_event.thread), FIELD("count", NUMBER, socket_event.count),
	FIELD("flags", NUMBER, socket_event.flags),   FIELD("tag", NUMBER, socket_event.tag),
};

static const struct field goroutine_fields[] = {
	FIELD("number", WIDE, goroutine.number),   FIELD("what", GOROUTINE_WHAT, goroutine.what),
	FIELD("thread", THREAD, goroutine.thread), FIELD("cpu", CPU, goroutine.cpu),
	FIELD("stack", STACK, goroutine.stack),    FIELD("object", OBJECT, goroutine.object),
	FIELD("flags", NUMBER, goroutine.flags),
};

/* By enum capture_type. It is in a header so that the compiler can unroll it for events. */
static const struct schema capture_schemas[SCHEMA_TYPES] = {
	[CAPTURE_INFO] = { "info", FIELDS(info_fields) },
	[CAPTURE_STRING] = { "string", FIELDS(string_fields), .defines = true },
	[CAPTURE_FILE] = { "file", FIELDS(file_fields), .defines = true },
	[CAPTURE_FRAME] = { "frame", FIELDS(frame_fields), .defines = true },
	[CAPTURE_STACK] = { "stack", FIELDS(stack_fields), .defines = true },
	[CAPTURE_SAVED_NAME] = { "saved-name", FIELDS(saved_name_fields) },
	[CAPTURE_NAMES] = { "names", FIELDS(names_fields), .defines = true },
	[CAPTURE_OBJECT] = { "object", FIELDS(object_fields), .defines = true },
	[CAPTURE_THREAD] = { "thread", FIELDS(thread_fields), .defines = true, .timed = true },
	[CAPTURE_SWITCH] = { "switch", FIELDS(sched_switch_fields), .timed = true },
	[CAPTURE_WAKE] = { "wake", FIELDS(wake_fields), .timed = true },
	[CAPTURE_SAMPLE] = { "sample", FIELDS(sample_fields), .timed = true },
	[CAPTURE_LOST] = { "lost", FIELDS(lost_fields), .timed = true },
	[CAPTURE_PROGRESS] = { "progress", .timed = true },
	[CAPTURE_END] = { "end", FIELDS(end_fields), .timed = true },
	[CAPTURE_PROCESS] = { "process", FIELDS(process_fields), .defines = true },
	[CAPTURE_CGROUP] = { "cgroup", FIELDS(cgroup_fields), .defines = true },
	[CAPTURE_HOLDER] = { "holder", FIELDS(holder_fields) },
	[CAPTURE_HELD_WAIT] = { "held-wait", FIELDS(held_wait_fields), .timed = true },
	[CAPTURE_THROTTLE] = { "throttle", FIELDS(throttle_fields), .timed = true },
	[CAPTURE_TITLE] = { "title", FIELDS(title_fields), .timed = true },
	[CAPTURE_TURN] = { "turn", FIELDS(turn_fields), .timed = true },
	[CAPTURE_SOCKET] = { "socket", FIELDS(socket_fields) },
	[CAPTURE_SOCKET_EVENT] = { "socket-event", FIELDS(socket_event_fields), .timed = true },
	[CAPTURE_GOROUTINE] = { "goroutine", FIELDS(goroutine_fields), .timed = true },
};

#undef FIELD
#undef ADDED
#undef FIELDS
