/* Passing an open file to another process, over a unix datagram socket. */
#pragma once

/* Returns -1 with errno set on failure. */
int pass_fd_send(int socket, int fd);
/* Does not wait. Returns the descriptor that was sent, or -1 if there is none. */
int pass_fd_receive(int socket);
