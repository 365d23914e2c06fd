/* Objects are shown in the words that captures of version 1 store them in. */
#include "explain/render/object_text.h"

#include "base/alloc.h"
#include "sources/capture/object_names.h"
#include "tests/unit/test.h"

TEST(an_object_is_spelled_as_its_capture_had_it)
{
	static const struct {
		enum capture_object_kind kind;
		const char *name;
	} objects[] = {
		{ CAPTURE_OBJECT_FILE, "/db/wal" },
		{ CAPTURE_OBJECT_PIPE, "pipe:[4711]" },
		{ CAPTURE_OBJECT_FUTEX, "0x55d0c0004040" },
		{ CAPTURE_OBJECT_MUTEX, "0x4040" },
		{ CAPTURE_OBJECT_OTHER, "[eventpoll]" },
		{ CAPTURE_OBJECT_SOCKET, "socket:[12]" },
		{ CAPTURE_OBJECT_SOCKET, "unix socket:[12]" },
		{ CAPTURE_OBJECT_SOCKET, "unix socket:[12] (peer pid 7)" },
		{ CAPTURE_OBJECT_SOCKET, "unix /run/db (peer pid 812)" },
		{ CAPTURE_OBJECT_SOCKET, "unix from @abstract" },
		{ CAPTURE_OBJECT_SOCKET, "unix listening on /run/db" },
		{ CAPTURE_OBJECT_SOCKET, "tcp 127.0.0.1:5432" },
		{ CAPTURE_OBJECT_SOCKET, "tcp from [::1]:40112" },
		{ CAPTURE_OBJECT_SOCKET, "tcp listening on 80" },
		{ CAPTURE_OBJECT_SOCKET, "udp 127.0.0.53:53" },
		{ CAPTURE_OBJECT_SOCKET, "ip listening on 1" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		CLEANUP(buf_deinit) struct buf storage = { 0 }, text = { 0 };
		struct trace_object object =
			object_names_parse(&(struct capture_object){ .kind = objects[i].kind,
								     .name = objects[i].name },
					   &storage);
		CU_ASSERT((object.type == OBJECT_OTHER) ==
			  (objects[i].kind == CAPTURE_OBJECT_OTHER));
		object_text_add(&text, &object);
		EXPECT_TEXT(buf_string(&text), objects[i].name);
	}
}
