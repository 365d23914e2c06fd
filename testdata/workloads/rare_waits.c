/*
 * Waits in calls that few programs use, or for reasons that a call does not show. A child ends each
 * after 200 ms, unless it says otherwise.
 *
 *   rare_waits msgrcv|mq|splice|vfork|fifo|terminal|connect
 *   rare_waits udp           asks a server over a socket that is not connected
 *   rare_waits dns           looks a name up while port 53 of loopback gives no answer
 *   rare_waits reaper        idles in io_getevents for good
 *   rare_waits fault FILE    reads the file through a mapping, with nothing of it cached
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <mqueue.h>
#include <netdb.h>
#include <pty.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "testdata/workloads/workload.h"

static char block[1 << 18];

FRAME void dawdle(void)
{
	usleep(200000);
}

/* True in a new child, once it has dawdled. */
static int is_late_child(void)
{
	if (fork())
		return 0;
	dawdle();
	return 1;
}

FRAME void take_message(char **words)
{
	struct {
		long type;
		char **text;
	} message = { 1, words };
	int queue = msgget(IPC_PRIVATE, 0600);
	if (is_late_child())
		_exit(msgsnd(queue, &message, sizeof(message.text), 0));
	CHECK(msgrcv(queue, &message, sizeof(message.text), 0, 0) > 0);
	msgctl(queue, IPC_RMID, NULL);
}

FRAME void take_posix_message(char **words)
{
	snprintf(block, sizeof(block), "/rare_waits.%d", getpid());
	mqd_t queue = mq_open(block, O_RDWR | O_CREAT | O_EXCL, 0600, NULL);
	CHECK(queue >= 0 && !*words && !mq_unlink(block));
	if (is_late_child())
		_exit(mq_send(queue, "x", 1, 0));
	CHECK(mq_receive(queue, block, sizeof(block), NULL) == 1);
}

FRAME void forward(char **words)
{
	int in[2], out[2];
	CHECK(!*words && !pipe(in) && !pipe(out));
	if (is_late_child())
		put_byte(in[1]);
	else
		CHECK(splice(in[0], NULL, out[1], NULL, 1, 0) == 1);
}

static int start_slowly(void *unused)
{
	dawdle();
	return unused != NULL;
}

FRAME void launch(char **words)
{
	CHECK(clone(start_slowly, block + sizeof(block), CLONE_VFORK | SIGCHLD, *words) > 0);
}

FRAME void open_fifo(char **words)
{
	CHECK(!*words && !mkfifo("fifo", 0600));
	CHECK(open("fifo", is_late_child() ? O_WRONLY : O_RDONLY) >= 0);
}

FRAME void print_much(char **words)
{
	int screen, terminal;
	CHECK(!*words && !openpty(&screen, &terminal, NULL, NULL, NULL));
	if (is_late_child()) {
		close(terminal);
		while (read(screen, block, sizeof(block)) > 0)
			continue;
	} else {
		CHECK(write(terminal, block, sizeof(block)) > 0);
	}
}

/* The first connection fills the listener's queue. */
FRAME void connect_twice(char **words)
{
	struct sockaddr_un local = { AF_UNIX, "listener" };
	struct sockaddr *address = (struct sockaddr *)&local;
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	CHECK(!*words && !bind(listener, address, sizeof(local)) && !listen(listener, 0));
	if (is_late_child()) {
		CHECK(accept(listener, NULL, NULL) >= 0);
		return;
	}
	for (int i = 0; i < 2; i++)
		CHECK(!connect(socket(AF_UNIX, SOCK_STREAM, 0), address, sizeof(local)));
}

static int bind_udp(struct sockaddr_in *address, int port)
{
	socklen_t size = sizeof(*address);
	*address = (struct sockaddr_in){ AF_INET, htons(port),
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(!bind(fd, (struct sockaddr *)address, size) &&
	      !getsockname(fd, (struct sockaddr *)address, &size));
	return fd;
}

FRAME void ask_by_udp(char **words)
{
	struct sockaddr_in address;
	socklen_t size = sizeof(address);
	int server = bind_udp(&address, 0), client = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(!*words && sendto(client, "?", 1, 0, (struct sockaddr *)&address, size) == 1);
	if (is_late_child())
		CHECK(recvfrom(server, block, 1, 0, (struct sockaddr *)&address, &size) == 1 &&
		      sendto(server, "!", 1, 0, (struct sockaddr *)&address, size) == 1);
	else
		CHECK(recv(client, block, 1, 0) == 1);
}

FRAME void find_database(char **words)
{
	struct sockaddr_in address;
	struct addrinfo *found;
	bind_udp(&address, 53);
	CHECK(!*words && getaddrinfo("db.invalid.", NULL, NULL, &found));
}

FRAME void reap(char **words)
{
	aio_context_t context = 0;
	struct io_event event;
	CHECK(!*words && !syscall(SYS_io_setup, 1, &context));
	put_byte(STDOUT_FILENO);
	while (syscall(SYS_io_getevents, context, 1, 1, &event,
		       &(struct timespec){ .tv_nsec = 50000000 }) >= 0)
		continue;
}

FRAME void touch_pages(char **words)
{
	int fd = open(words[0], O_RDONLY);
	off_t size = lseek(fd, 0, SEEK_END);
	CHECK(size > 0 && !fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	volatile char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(pages != MAP_FAILED && !madvise((void *)pages, size, MADV_RANDOM));
	for (off_t at = 0; at < size; at += 4096)
		block[0] = pages[at];
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "msgrcv", take_message },   { "mq", take_posix_message },
		{ "splice", forward },        { "vfork", launch },
		{ "fifo", open_fifo },        { "terminal", print_much },
		{ "connect", connect_twice }, { "udp", ask_by_udp },
		{ "dns", find_database },     { "reaper", reap },
		{ "fault", touch_pages },     { 0 }
	};
	return argc < 2 ? 2 : run_mode(modes, argv);
}
