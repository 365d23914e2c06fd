#include "collectors/record/socket_probes.h"

#include <string.h>

#include "base/text.h"
#include "collectors/funclatency/probe_kinds.h"

enum socket_source socket_probes_find(struct loader *loader)
{
	if (loader_has_tracepoint(loader, "sk_data_ready"))
		return SOCKETS_BY_TRACEPOINTS;
	return loader_has_function(loader, "sock_def_readable") && probe_plain_fentry_exists(loader)
		       ? SOCKETS_BY_FENTRY
		       : SOCKETS_UNWATCHED;
}

void socket_probes_choose(struct bpf_object *programs, struct loader *loader,
			  enum socket_source source)
{
	struct bpf_program *program;
	bpf_object__for_each_program (program, programs) {
		const char *section = bpf_program__section_name(program);
		if (text_starts_with(section, "tp_btf/sk_") ||
		    text_starts_with(section, "tp_btf/sock_"))
			bpf_program__set_autoload(program, source == SOCKETS_BY_TRACEPOINTS);
		else if (text_starts_with(section, "fentry/") ||
			 text_starts_with(section, "fexit/"))
			bpf_program__set_autoload(
				program,
				source == SOCKETS_BY_FENTRY &&
					loader_has_function(loader, strchr(section, '/') + 1));
	}
}
