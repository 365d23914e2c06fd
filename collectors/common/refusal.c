#include "collectors/common/refusal.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <string.h>

#include "base/alloc.h"

static bool has_constant(const struct btf *kernel, const char *enumeration, const char *name)
{
	int id = btf__find_by_name_kind(kernel, enumeration, BTF_KIND_ENUM);
	const struct btf_type *type = id > 0 ? btf__type_by_id(kernel, id) : NULL;
	for (int i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(kernel, btf_enum(type)[i].name_off), name))
			return true;
	return false;
}

/* Types tell, where functions would not: BTF leaves many functions out. */
int refusal_check_features(const struct btf *kernel, struct error *err)
{
	static const struct {
		const char *helper, *what;
	} features[] = {
		{ "BPF_FUNC_ringbuf_reserve", "BPF ring buffers" },
		{ "BPF_FUNC_task_storage_get", "BPF task storage" },
		{ "BPF_FUNC_task_pt_regs", "a way for BPF to read a thread's registers" },
	};
	if (!kernel)
		return error_set(err, "the kernel's BTF cannot be read; try a newer libbpf");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (!has_constant(kernel, "bpf_func_id", features[i].helper))
			return error_set(
				err,
				"this kernel is too old: it lacks %s, which no option or privilege adds; boot Linux 5.15 or later",
				features[i].what);
	if (btf__find_by_name_kind(kernel, "btf_trace_sched_switch", BTF_KIND_TYPEDEF) <= 0)
		return error_set(
			err, "this kernel has no BPF tracing; boot one with CONFIG_BPF_EVENTS=y");
	return 0;
}

/* Whether the kernel takes a program that calls that helper. It is never run. */
static bool may_read_with(enum bpf_func_id helper)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = (int)helper },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code,
					       ARRAY_SIZE(code), NULL);
	return program >= 0;
}

/*
 * The file that shows the lockdown mode is on securityfs, which is seldom mounted in a container.
 */
int refusal_check_lockdown(struct error *err)
{
	if (may_read_with(BPF_FUNC_probe_read_kernel) || !may_read_with(BPF_FUNC_probe_read_user))
		return 0;
	return error_set(
		err,
		"the kernel is locked down in confidentiality mode, in which not even root's BPF may read its memory; boot with lockdown=integrity");
}
