#include "collectors/funclatency/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"

#define MULTI_RETURN_FLAG 1
#define PMU_RETURN_CONFIG 1

static __u64 address_of(const void *pointer)
{
	return (uintptr_t)pointer;
}

static int descriptor(int result)
{
	return result < 0 ? -1 : result;
}

int link_copy_program(const struct bpf_insn *code, size_t length, enum bpf_attach_type type,
		      __u32 btf_id)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type,
		    .attach_btf_id = btf_id);
	return descriptor(bpf_prog_load(btf_id ? BPF_PROG_TYPE_TRACING : BPF_PROG_TYPE_KPROBE,
					"funclatency", "GPL", code, length, &options));
}

static int link_uprobes(int program, const struct link_sites *sites, bool returning)
{
	struct {
		__u32 program, target, attach_type, flags;
		__u64 path, offsets, counter_offsets, cookies;
		__u32 count, probe_flags, pid, padding;
	} request = {
		.program = program,
		.attach_type = sites->session ? ATTACH_UPROBE_SESSION : ATTACH_UPROBE_MULTI,
		.path = address_of(sites->path),
		.offsets = address_of(sites->addresses),
		.cookies = address_of(sites->cookies),
		.count = sites->count,
		.probe_flags = returning ? MULTI_RETURN_FLAG : 0,
		.pid = sites->pid,
	};
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

bool link_uprobe_multi_takes_processes(int program)
{
	/* The same change made a negative id an error, ahead of the one that "/" gets. */
	static const __u64 zero;
	struct link_sites sites = { .path = "/", .addresses = &zero, .count = 1, .pid = -1 };
	AUTO_CLOSE int link = link_uprobes(program, &sites, false);
	return link < 0 && errno == EINVAL;
}

int link_multi(int program, const struct link_sites *sites, bool returning)
{
	if (sites->path)
		return link_uprobes(program, sites, returning);
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = {
			    .flags = returning ? MULTI_RETURN_FLAG : 0,
			    .cnt = sites->count,
			    .syms = (const char **)sites->names,
			    .addrs = sites->names ? NULL : (const unsigned long *)sites->addresses,
			    .cookies = sites->cookies,
		    });
	return descriptor(bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options));
}

static int pmu_type(const char *path)
{
	char text[16] = "";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? (int)strtol(text, NULL, 10) : -1;
}

int link_single(int program, const struct link_sites *sites, bool returning)
{
	int type = pmu_type(sites->path ? UPROBE_PMU "/type" : KPROBE_PMU "/type");
	if (type < 0)
		return -1;
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type,
		.config = returning ? PMU_RETURN_CONFIG : 0,
		.config1 = address_of(sites->names ? sites->names[0] : sites->path),
		.config2 = sites->names ? 0 : sites->addresses[0],
	};
	/* The program runs on every CPU, whichever the event is opened on. */
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, sites->pid ?: -1,
					    sites->pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		return -1;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = sites->cookies[0]);
	return descriptor(bpf_link_create(program, event, BPF_PERF_EVENT, &options));
}

int link_trampoline(int program, __u64 cookie, bool returning)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = cookie);
	return descriptor(bpf_link_create(
		program, 0, returning ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY, &options));
}
