#include "base/pass_fd.h"

#include <string.h>
#include <sys/socket.h>

struct envelope {
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void envelope_init(struct envelope *envelope)
{
	*envelope = (struct envelope){ .message = { .msg_control = envelope->control,
						    .msg_controllen = sizeof(envelope->control) } };
}

int pass_fd_send(int socket, int fd)
{
	struct envelope envelope;
	envelope_init(&envelope);
	struct cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	return sendmsg(socket, &envelope.message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int pass_fd_receive(int socket)
{
	struct envelope envelope;
	envelope_init(&envelope);
	if (recvmsg(socket, &envelope.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
		return -1;
	const struct cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
	int fd = -1;
	if (header && header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}
