#include "collectors/funclatency/probe_kinds.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "collectors/funclatency/links.h"

const char *probe_kind_name(enum probe_kind kind)
{
	static const char *const names[] = {
		[PROBE_KPROBE_MULTI] = "kprobe.multi",
		[PROBE_FENTRY] = "fentry",
		[PROBE_KPROBE] = "kprobes",
		[PROBE_UPROBE_MULTI] = "uprobe.multi",
		[PROBE_UPROBE] = "uprobes",
	};
	return names[kind];
}

int probe_function_id(struct loader *loader, const char *name)
{
	const struct btf *btf = loader_btf(loader);
	return btf ? btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) : -1;
}

static bool try_fentry(struct loader *loader, __u64 cookie)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	int id = probe_function_id(loader, "bpf_fentry_test1");
	if (id <= 0)
		return false;
	AUTO_CLOSE int program =
		link_copy_program(nothing, ARRAY_SIZE(nothing), BPF_TRACE_FENTRY, id);
	AUTO_CLOSE int link = program < 0 ? -1 : link_trampoline(program, cookie, false);
	return link >= 0;
}

bool probe_plain_fentry_exists(struct loader *loader)
{
	return try_fentry(loader, 0);
}

bool probe_kind_exists(struct loader *loader, enum probe_kind kind)
{
	switch (kind) {
	case PROBE_KPROBE_MULTI:
		return loader_has_type(loader, "bpf_kprobe_multi_link");
	case PROBE_KPROBE:
		return !access(KPROBE_PMU, F_OK);
	case PROBE_UPROBE_MULTI:
		return loader_has_type(loader, "bpf_uprobe_multi_link");
	case PROBE_UPROBE:
		return !access(UPROBE_PMU, F_OK);
	default:
		return try_fentry(loader, 1);
	}
}

bool probe_kind_is_allowed(enum probe_kind kind)
{
	/* The kernel checks privileges before it finds that there is no such place. */
	static const char *const nowhere = "/";
	static const __u64 zero;
	struct link_sites sites = { .addresses = &zero, .cookies = &zero, .count = 1 };
	if (kind == PROBE_UPROBE)
		sites.path = nowhere;
	else
		sites.names = &nowhere;
	AUTO_CLOSE int link = link_single(-1, &sites, false);
	return link >= 0 || (errno != EACCES && errno != EPERM);
}

bool probe_sessions_exist(struct loader *loader)
{
	const struct btf *btf = loader_btf(loader);
	int id = btf ? btf__find_by_name_kind(btf, "bpf_attach_type", BTF_KIND_ENUM) : -1;
	if (id <= 0 || !probe_kind_exists(loader, PROBE_UPROBE_MULTI))
		return false;
	const struct btf_type *type = btf__type_by_id(btf, id);
	for (int i = 0; i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off),
			    "BPF_TRACE_UPROBE_SESSION"))
			return true;
	return false;
}
