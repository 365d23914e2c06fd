/*
 * usage: ring_server PATH
 *
 * Serves one client of a unix socket through io_uring alone. A request is "nap MS", as for
 * testdata/servers/diner.py. It exits with 77 if the kernel has no io_uring.
 */
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "testdata/workloads/workload.h"

static struct io_uring_params layout;
static int ring;
static char *queues;
static struct io_uring_sqe *entry;

/* The ring has one entry, so every index is 0. */
static int perform(__u8 operation, int fd, const void *data, __u32 size)
{
	*entry = (struct io_uring_sqe){
		.opcode = operation, .fd = fd, .addr = (__u64)data, .len = size
	};
	__atomic_add_fetch((__u32 *)(queues + layout.sq_off.tail), 1, __ATOMIC_RELEASE);
	__u32 *head = (__u32 *)(queues + layout.cq_off.head),
	      *tail = (__u32 *)(queues + layout.cq_off.tail);
	for (int count = 1; *head == __atomic_load_n(tail, __ATOMIC_ACQUIRE); count = 0)
		syscall(SYS_io_uring_enter, ring, count, 1, IORING_ENTER_GETEVENTS, NULL, 0);
	int result =
		((struct io_uring_cqe *)(queues + layout.cq_off.cqes))[*head % layout.cq_entries]
			.res;
	__atomic_add_fetch(head, 1, __ATOMIC_RELEASE);
	return result;
}

int main(int argc, char **argv)
{
	ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
	if (ring < 0 || argc != 2)
		return 77;
	queues = mmap(NULL, layout.cq_off.cqes + layout.cq_entries * sizeof(struct io_uring_cqe),
		      PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		     IORING_OFF_SQES);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
		return 1;
	puts(argv[1]);
	fflush(stdout);
	int client = perform(IORING_OP_ACCEPT, listener, NULL, 0);
	for (char line[32] = ""; perform(IORING_OP_RECV, client, line, sizeof(line) - 1) > 0;) {
		usleep(1000 * strtol(line + strlen("nap "), NULL, 10));
		perform(IORING_OP_SEND, client, "ok\n", strlen("ok\n"));
	}
	pause();
	return 0;
}
