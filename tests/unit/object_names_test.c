/* The names that the recorder gives to objects, and what each is understood to be. */
#include "base/alloc.h"
#include "sources/capture/object_names.h"
#include "tests/unit/test.h"
#include "trace/events.h"

static void expect_object(enum capture_object_kind kind, const char *name,
			  struct trace_object expected)
{
	CLEANUP(buf_deinit) struct buf storage = { 0 };
	struct trace_object object = object_names_parse(
		&(struct capture_object){ .kind = kind, .name = name }, &storage);
	EXPECT_NUMBER(object.type, expected.type);
	EXPECT_TEXT(object.path, expected.path ?: "");
	EXPECT_NUMBER(object.inode, expected.inode);
	EXPECT_NUMBER(object.address, expected.address);
	EXPECT_NUMBER(object.socket.protocol, expected.socket.protocol);
	EXPECT_NUMBER(object.socket.side, expected.socket.side);
	EXPECT_NUMBER(object.socket.port, expected.socket.port);
	EXPECT_NUMBER(object.socket.ipv6, expected.socket.ipv6);
	EXPECT_NUMBER(object.socket.peer_pid, expected.socket.peer_pid);
}

TEST(files_pipes_and_futexes)
{
	expect_object(CAPTURE_OBJECT_FILE, "/db/wal",
		      (struct trace_object){ .type = OBJECT_FILE, .path = "/db/wal" });
	expect_object(CAPTURE_OBJECT_PIPE, "pipe:[4711]",
		      (struct trace_object){ .type = OBJECT_PIPE, .inode = 4711 });
	expect_object(CAPTURE_OBJECT_FUTEX, "0xffff55d0c0004a40",
		      (struct trace_object){ .type = OBJECT_FUTEX, .address = 0xffff55d0c0004a40 });
	expect_object(CAPTURE_OBJECT_MUTEX, "0x40",
		      (struct trace_object){ .type = OBJECT_MUTEX, .address = 0x40 });
	expect_object(CAPTURE_OBJECT_OTHER, "[eventpoll]",
		      (struct trace_object){ .type = OBJECT_OTHER, .path = "[eventpoll]" });
}

TEST(sockets_have_a_protocol_a_side_and_an_address)
{
	static const struct {
		const char *name, *path;
		uint64_t inode;
		struct object_socket socket;
	} sockets[] = {
		{ "tcp 10.0.0.1:80",
		  "10.0.0.1",
		  0,
		  { SOCKET_TCP, SOCKET_CONNECTED, 80, false, 0 } },
		{ "tcp from [::1]:4000", "::1", 0, { SOCKET_TCP, SOCKET_ACCEPTED, 4000, true, 0 } },
		{ "udp listening on 53", "", 0, { SOCKET_UDP, SOCKET_LISTENING, 53, false, 0 } },
		{ "ip listening on 0", "", 0, { SOCKET_OTHER_IP, SOCKET_LISTENING, 0, false, 0 } },
		{ "unix db.sock", "db.sock", 0, { SOCKET_UNIX, SOCKET_CONNECTED, 0, false, 0 } },
		{ "unix from @db (peer pid 9)",
		  "@db",
		  0,
		  { SOCKET_UNIX, SOCKET_ACCEPTED, 0, false, 9 } },
		{ "unix listening on /a (1)",
		  "/a (1)",
		  0,
		  { SOCKET_UNIX, SOCKET_LISTENING, 0, false, 0 } },
		{ "unix socket:[7] (peer pid 9)",
		  "",
		  7,
		  { SOCKET_UNIX, SOCKET_NO_SIDE, 0, false, 9 } },
		{ "socket:[7]", "", 7, { SOCKET_OTHER_FAMILY, SOCKET_NO_SIDE, 0, false, 0 } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		expect_object(CAPTURE_OBJECT_SOCKET, sockets[i].name,
			      (struct trace_object){ .type = OBJECT_SOCKET,
						     .path = sockets[i].path,
						     .inode = sockets[i].inode,
						     .socket = sockets[i].socket });
}

TEST(a_name_of_an_unknown_form_is_kept_whole)
{
	static const struct capture_object odd[] = {
		{ .kind = CAPTURE_OBJECT_SOCKET, .name = "" },
		{ .kind = CAPTURE_OBJECT_SOCKET, .name = "tcp 80" },
		{ .kind = CAPTURE_OBJECT_SOCKET, .name = "tcp 10.0.0.1:65536" },
		{ .kind = CAPTURE_OBJECT_SOCKET, .name = "tcp [::1:80" },
		{ .kind = CAPTURE_OBJECT_SOCKET, .name = "vsock 3:80" },
		{ .kind = CAPTURE_OBJECT_PIPE, .name = "pipe:[12" },
		{ .kind = CAPTURE_OBJECT_FUTEX, .name = "0x10000000000000000" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(odd); i++)
		expect_object(odd[i].kind, odd[i].name,
			      (struct trace_object){ .type = OBJECT_OTHER, .path = odd[i].name });
}

TEST(equal_objects_have_one_id)
{
	struct events *events = events_create(EVENTS_CAPTURE, "test");
	struct trace_object first = { .type = OBJECT_SOCKET, .path = "::1", .socket.port = 80 };
	struct trace_object second = first;
	second.socket.port++;
	EXPECT_NUMBER(events_object(events, first), 1);
	EXPECT_NUMBER(events_object(events, second), 2);
	EXPECT_NUMBER(events_object(events, first), 1);
	events_destroy(events);
}
