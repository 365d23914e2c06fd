/*
 * usage: verifier-budget OBJECT...
 *
 * Loads every program of those BPF objects, attaches none, and prints how many instructions the
 * verifier walked for each. It fails if a program is refused, or uses over half of the verifier's
 * limit: such a program loads today, and may not with the next compiler or kernel.
 *
 * The verifier skips code that a tool's settings switch off. Here it is not told the settings, so
 * it walks the code of every setting at once.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <string.h>

#define VERIFIER_LIMIT 1000000
/* Stands in for a tracepoint that this kernel lacks. It has two arguments that are numbers. */
#define ANY_TRACEPOINT "cpu_idle"

static bool has_socket_tracepoints;

static void prepare_map(struct bpf_map *map)
{
	/* The tools size some arrays themselves. */
	enum bpf_map_type type = bpf_map__type(map);
	if (!bpf_map__max_entries(map) && type != BPF_MAP_TYPE_TASK_STORAGE &&
	    type != BPF_MAP_TYPE_SK_STORAGE)
		bpf_map__set_max_entries(map, 1);
	bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_RDONLY_PROG);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void prepare_program(struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	const char *place = strchr(section, '/');
	/* The recorder watches sockets at tracepoints, or else at those functions that exist. */
	if (starts_with(section, "tp_btf/sk_") || starts_with(section, "tp_btf/sock_"))
		bpf_program__set_autoload(program, has_socket_tracepoints);
	else if (starts_with(section, "fentry/") || starts_with(section, "fexit/"))
		bpf_program__set_autoload(
			program,
			!has_socket_tracepoints &&
				libbpf_find_vmlinux_btf_id(place + 1, BPF_TRACE_FENTRY) > 0);
	else if (starts_with(section, "tp_btf/") &&
		 bpf_program__set_attach_target(program, 0, place + 1))
		bpf_program__set_attach_target(program, 0, ANY_TRACEPOINT);
}

static bool check_program(const char *path, const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);
	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	bool fits = info.verified_insns && info.verified_insns <= VERIFIER_LIMIT / 2;
	printf("%s %7u %s %s\n", fits ? "fits" : "OVER", info.verified_insns, path,
	       bpf_program__name(program));
	return fits;
}

static bool check_object(const char *path)
{
	struct bpf_object *object = bpf_object__open_file(path, NULL);
	if (!object)
		return false;
	struct bpf_map *map;
	struct bpf_program *program;
	bpf_object__for_each_map (map, object)
		prepare_map(map);
	bpf_object__for_each_program (program, object)
		prepare_program(program);

	bool fits = bpf_object__load(object) == 0;
	if (fits) {
		bpf_object__for_each_program (program, object)
			fits &= !bpf_program__autoload(program) || check_program(path, program);
	} else {
		printf("REFUSED %s\n", path);
	}
	bpf_object__close(object);
	return fits;
}

int main(int argc, char **argv)
{
	has_socket_tracepoints = libbpf_find_vmlinux_btf_id("sk_data_ready", BPF_TRACE_RAW_TP) > 0;
	bool fits = argc > 1;
	for (int i = 1; i < argc; i++)
		fits &= check_object(argv[i]);
	return !fits;
}
