#include "capture/schema.h"

#include "base/alloc.h"

/* clang-format off */
#define FIELD(name, kind, member) { name, FIELD_##kind, offsetof(struct capture_record, member) }
#define FIELDS(array) .fields = (array), .count = ARRAY_SIZE(array)
/* clang-format on */

_Static_assert(sizeof(enum capture_role) == sizeof(uint32_t), "enums are read as 32-bit numbers");

static const struct field info[] = {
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

static const struct field string[] = {
	FIELD("id", STRING, string.id),
	FIELD("text", TEXT, string.text),
};

static const struct field file[] = {
	FIELD("id", FILE, file.id),     FIELD("kind", FILE_KIND, file.kind),
	FIELD("path", TEXT, file.path), FIELD("build_id", BUILD_ID, file.build_id),
	FIELD("size", WIDE, file.size), FIELD("mtime_ns", WIDE, file.mtime_ns),
	FIELD("pid", NUMBER, file.pid),
};

static const struct field frame[] = {
	FIELD("id", FRAME, frame.id),
	FIELD("file", FILE, frame.file),
	FIELD("address", ADDRESS, frame.address),
	FIELD("function", ADDRESS, frame.function),
};

static const struct field stack[] = {
	FIELD("id", STACK, stack.id),
	FIELD("truncated", BOOL, stack.truncated),
	FIELD("frames", FRAME_LIST, stack.frames),
};

static const struct field saved_name[] = {
	FIELD("frame", FRAME, saved_name.frame),
	FIELD("name", TEXT, saved_name.name),
	FIELD("offset", ADDRESS, saved_name.offset),
};

static const struct field names[] = {
	FIELD("frame", NAMED_FRAME, names.frame),
	FIELD("unnamed", BOOL, names.unnamed),
	FIELD("names", NAME_LIST, names.names),
};

static const struct field object[] = {
	FIELD("id", OBJECT, object.id),
	FIELD("kind", OBJECT_KIND, object.kind),
	FIELD("name", TEXT, object.name),
};

static const struct field thread[] = {
	FIELD("id", THREAD, thread.id),       FIELD("pid", NUMBER, thread.pid),
	FIELD("tid", NUMBER, thread.tid),     FIELD("parent", THREAD, thread.parent),
	FIELD("name", STRING, thread.name),   FIELD("role", ROLE, thread.role),
	FIELD("flags", NUMBER, thread.flags),
};

/* In events, what is often 0 comes last, where it takes no room. */
static const struct field sched_switch[] = {
	FIELD("cpu", CPU, sched_switch.cpu),
	FIELD("prev", THREAD, sched_switch.prev),
	FIELD("next", THREAD, sched_switch.next),
	FIELD("state", STATE, sched_switch.state),
	FIELD("kernel", STACK, sched_switch.stacks.kernel),
	FIELD("user", STACK, sched_switch.stacks.user),
	FIELD("object", OBJECT, sched_switch.object),
	FIELD("owner_tid", NUMBER, sched_switch.owner_tid),
	FIELD("flags", NUMBER, sched_switch.flags),
};

static const struct field wake[] = {
	FIELD("cpu", CPU, wake.cpu),
	FIELD("waker", THREAD, wake.waker),
	FIELD("wakee", THREAD, wake.wakee),
	FIELD("kernel", STACK, wake.stacks.kernel),
	FIELD("user", STACK, wake.stacks.user),
	FIELD("flags", NUMBER, wake.flags),
};

static const struct field sample[] = {
	FIELD("cpu", CPU, sample.cpu),
	FIELD("thread", THREAD, sample.thread),
	FIELD("kernel", STACK, sample.stacks.kernel),
	FIELD("user", STACK, sample.stacks.user),
};

static const struct field lost[] = {
	FIELD("thread", THREAD, lost.thread),
	FIELD("count", WIDE, lost.count),
};

static const struct field end[] = {
	FIELD("events", WIDE, end.events),
	FIELD("lost_events", WIDE, end.lost_events),
	FIELD("user_stacks", WIDE, end.user_stacks),
	FIELD("whole_user_stacks", WIDE, end.whole_user_stacks),
	FIELD("lost_stacks", WIDE, end.lost_stacks),
	FIELD("lost_mappings", WIDE, end.lost_mappings),
};

const struct schema capture_schemas[SCHEMA_TYPES] = {
	[CAPTURE_INFO] = { "info", FIELDS(info) },
	[CAPTURE_STRING] = { "string", FIELDS(string), .defines = true },
	[CAPTURE_FILE] = { "file", FIELDS(file), .defines = true },
	[CAPTURE_FRAME] = { "frame", FIELDS(frame), .defines = true },
	[CAPTURE_STACK] = { "stack", FIELDS(stack), .defines = true },
	[CAPTURE_SAVED_NAME] = { "saved-name", FIELDS(saved_name) },
	[CAPTURE_NAMES] = { "names", FIELDS(names), .defines = true },
	[CAPTURE_OBJECT] = { "object", FIELDS(object), .defines = true },
	[CAPTURE_THREAD] = { "thread", FIELDS(thread), .defines = true, .timed = true },
	[CAPTURE_SWITCH] = { "switch", FIELDS(sched_switch), .timed = true },
	[CAPTURE_WAKE] = { "wake", FIELDS(wake), .timed = true },
	[CAPTURE_SAMPLE] = { "sample", FIELDS(sample), .timed = true },
	[CAPTURE_LOST] = { "lost", FIELDS(lost), .timed = true },
	[CAPTURE_PROGRESS] = { "progress", .timed = true },
	[CAPTURE_END] = { "end", FIELDS(end), .timed = true },
};
