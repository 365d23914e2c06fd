/* Chooses the programs that watch sockets, from what the kernel has. */
#pragma once

#include "collectors/common/loader.h"

#define NO_SOCKET_PROBES                                                                           \
	"requests are not recorded; that takes Linux 6.3, or an older kernel that has fentry"

enum socket_source {
	SOCKETS_UNWATCHED,
	SOCKETS_BY_TRACEPOINTS,
	SOCKETS_BY_FENTRY,
};

enum socket_source socket_probes_find(struct loader *loader);
/* Has only the programs of that source loaded. */
void socket_probes_choose(struct bpf_object *programs, struct loader *loader,
			  enum socket_source source);
