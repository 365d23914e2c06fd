/*
 * Programs for the far end of a chain, and their clients.
 *
 *   outsider serve SOCKET MS   answers each byte after sleeping that long; prints its address.
 *                              SOCKET is a path, or "tcp" for a port on loopback
 *   outsider ask ADDRESS N     asks it N times
 *   outsider hold FILE MS      locks the file until a byte comes on standard input, and MS longer
 *   outsider lock FILE         sends that byte on standard output, and waits for the lock
 *   outsider open_late FIFO MS  opens it that long after a byte comes on standard input
 *   outsider meet FIFO         sends that byte on standard output, and opens it too
 *   outsider sync FILE MB      writes that much, and syncs it once
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/un.h>

#include "testdata/workloads/workload.h"

union address {
	struct sockaddr any;
	struct sockaddr_in inet;
	struct sockaddr_un local;
};

static int make_socket(const char *place, union address *address, socklen_t *size)
{
	if (strchr(place, '/')) {
		address->local = (struct sockaddr_un){ .sun_family = AF_UNIX };
		snprintf(address->local.sun_path, sizeof(address->local.sun_path), "%s", place);
		*size = sizeof(address->local);
	} else {
		address->inet = (struct sockaddr_in){ .sin_family = AF_INET,
						      .sin_port = htons(strtol(place, NULL, 10)),
						      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
		*size = sizeof(address->inet);
	}
	int fd = socket(address->any.sa_family, SOCK_STREAM, 0);
	CHECK(fd >= 0);
	return fd;
}

FRAME void think_it_over(long milliseconds)
{
	usleep(milliseconds * 1000);
}

FRAME void send_answer(int fd)
{
	put_byte(fd);
}

FRAME void serve(const char *place, long milliseconds)
{
	union address address;
	socklen_t size;
	int listener = make_socket(place, &address, &size);
	CHECK(!bind(listener, &address.any, size) && !listen(listener, 8));
	CHECK(!getsockname(listener, &address.any, &size));
	if (address.any.sa_family == AF_INET)
		dprintf(STDOUT_FILENO, "%d\n", ntohs(address.inet.sin_port));
	else
		dprintf(STDOUT_FILENO, "%s\n", place);
	for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
		while (get_byte(fd)) {
			think_it_over(milliseconds);
			send_answer(fd);
		}
	}
}

FRAME void ask(const char *place, long requests)
{
	union address address;
	socklen_t size;
	int fd = make_socket(place, &address, &size);
	CHECK(!connect(fd, &address.any, size));
	while (requests--) {
		put_byte(fd);
		CHECK(get_byte(fd));
	}
}

FRAME void hold(const char *path, long milliseconds)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	CHECK(fd >= 0 && !flock(fd, LOCK_EX));
	put_byte(STDOUT_FILENO);
	get_byte(STDIN_FILENO);
	think_it_over(milliseconds);
	flock(fd, LOCK_UN);
	pause();
}

FRAME void lock(const char *path, long unused)
{
	int fd = open(path, O_RDWR);
	put_byte(STDOUT_FILENO);
	CHECK(fd >= 0 && !unused && !flock(fd, LOCK_EX));
}

FRAME void open_late(const char *path, long milliseconds)
{
	put_byte(STDOUT_FILENO);
	get_byte(STDIN_FILENO);
	think_it_over(milliseconds);
	CHECK(open(path, O_WRONLY) >= 0);
	pause();
}

FRAME void meet(const char *path, long unused)
{
	put_byte(STDOUT_FILENO);
	CHECK(!unused && open(path, O_RDONLY) >= 0);
}

FRAME void sync_once(const char *path, long megabytes)
{
	static char block[1 << 20];
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	CHECK(fd >= 0);
	while (megabytes--)
		CHECK(write(fd, block, sizeof(block)) == sizeof(block));
	CHECK(!fsync(fd));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *place, long number);
	} parts[] = { { "serve", serve },         { "ask", ask },
		      { "hold", hold },           { "lock", lock },
		      { "open_late", open_late }, { "meet", meet },
		      { "sync", sync_once } };
	for (size_t i = 0; argc > 2 && i < sizeof(parts) / sizeof(*parts); i++) {
		if (strcmp(argv[1], parts[i].name) == 0) {
			name_thread(parts[i].name);
			parts[i].run(argv[2], number_argument(argc, argv, 3, 0));
			return 0;
		}
	}
	return 2;
}
