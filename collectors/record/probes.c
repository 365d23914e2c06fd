#include "collectors/record/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "collectors/common/features.h"
#include "collectors/record/translate/kernel_stacks.h"

#include <record.skel.h>
#include <record_older.skel.h>

enum {
	LARGEST_WAKEUP_SIZE = 1 << 20
};

#define MEMO_SETS_SIZE (RECORD_MEMO_SETS * sizeof(struct record_memo_set))
#define INTERPRETERS_SIZE (INTERPRETER_SLOTS * sizeof(struct interpreter))
#define MEMOS_SIZE (sizeof(struct record_memo) * RECORD_MEMO_SETS * RECORD_MEMO_WAYS)

static bool switch_has_state(struct loader *loader)
{
	enum {
		ARGUMENTS_WITH_STATE = 5
	}; /* with the tracepoint's own first one */
	const struct btf *btf = loader_btf(loader);
	int id = btf ? btf__find_by_name_kind(btf, "btf_trace_sched_switch", BTF_KIND_TYPEDEF) : -1;
	if (id < 0)
		return false;
	const struct btf_type *pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	return btf_vlen(btf__type_by_id(btf, pointer->type)) >= ARGUMENTS_WITH_STATE;
}

static void configure(struct probes *probes, const struct session_options *options,
		      struct loader *loader, size_t ring_size)
{
	struct record_bpf *skeleton = probes->skeleton;
	enum task_storage_kind storage = feature_task_storage(loader);
	bool lockless_storage = storage != TASK_STORAGE_NEEDS_LOCKS;
	bool file_locks = options->culprits && loader_has_tracepoint(loader, "posix_lock_inode") &&
			  loader_has_tracepoint(loader, "flock_lock_inode");
	skeleton->rodata->target_config = probes->target.config;
	skeleton->rodata->settings = (struct record_settings){
		.wakes = options->wakes,
		.follow = options->follow && options->wakes,
		.objects = options->objects,
		.preempt_stacks = options->preempt_stacks,
		.spares_short_waits = options->spares_short_waits,
		.user_stacks = options->user_stacks,
		.interpreters = options->user_stacks && !options->native,
		.kernel_stacks = options->kernel_stacks,
		.culprits = options->culprits,
		.arguments = options->arguments != ARGUMENTS_NONE,
		.file_locks = file_locks,
		.recheck_targets = options->target->cgroup,
		.switch_has_state = switch_has_state(loader),
		.lockless_storage = lockless_storage,
		.cpus = probes->cpus,
		.wakeup_size =
			ring_size / 8 < LARGEST_WAKEUP_SIZE ? ring_size / 8 : LARGEST_WAKEUP_SIZE,
		.pressure_size = ring_size / 2,
	};
	bpf_map__set_max_entries(skeleton->maps.workspaces, probes->cpus);
	bpf_map__set_max_entries(skeleton->maps.frame_walks, probes->cpus);
	bpf_map__set_max_entries(skeleton->maps.counters, probes->cpus);
	bpf_map__set_max_entries(skeleton->maps.rings, probes->cpus);
	bpf_program__set_autoload(skeleton->progs.on_waking, options->wakes);
	bpf_program__set_autoload(skeleton->progs.on_wakeup_new,
				  options->wakes || lockless_storage);
	bpf_program__set_autoload(skeleton->progs.on_new_task, storage != TASK_STORAGE_ANYWHERE);
	bpf_program__set_autoload(skeleton->progs.on_sample, options->sample_hz > 0);
	bpf_program__set_autoload(skeleton->progs.on_posix_lock, file_locks);
	bpf_program__set_autoload(skeleton->progs.on_flock, file_locks);
	bpf_program__set_autoload(skeleton->progs.find_holders, options->culprits);
	bpf_program__set_autoload(skeleton->progs.on_goroutine, options->goroutines);
	probes->goroutine_probe = options->goroutines ? skeleton->progs.on_goroutine : NULL;
	probes->sockets = options->requests ? socket_probes_find(loader) : SOCKETS_UNWATCHED;
	socket_probes_choose(skeleton->obj, loader, probes->sockets);
	bpf_program__set_autoload(skeleton->progs.find_sockets, probes->sockets);
}

static void *share(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

/* The two builds of the programs have the same parts, so one skeleton serves for either. */
static struct record_bpf *open_skeleton(struct loader *loader)
{
	if (loader_has_function(loader, "bpf_rdonly_cast"))
		return record_bpf__open();
	struct record_bpf *skeleton = xcalloc(1, sizeof(*skeleton));
	if (!record_bpf__create_skeleton(skeleton)) {
		struct bpf_object_skeleton *parts = skeleton->skeleton;
		parts->data = (void *)record_older_bpf__elf_bytes(&parts->data_sz);
		if (!bpf_object__open_skeleton(parts, NULL))
			return skeleton;
	}
	record_bpf__destroy(skeleton);
	return NULL;
}

static int load(struct probes *probes, const struct session_options *options, struct loader *loader,
		struct error *err)
{
	struct record_bpf *skeleton = probes->skeleton = open_skeleton(loader);
	int cpus = libbpf_num_possible_cpus();
	if (!skeleton || cpus <= 0)
		return loader_error("open the BPF programs", err);
	probes->cpus = cpus;
	size_t ring_size = options->ring_size ?: rings_default_size();
	configure(probes, options, loader, ring_size);
	if (loader_load(loader, skeleton->skeleton, err) < 0)
		return -1;

	probes->control = &skeleton->bss->control;
	probes->counters = share(skeleton->maps.counters, cpus * sizeof(*probes->counters));
	probes->memos.sets = share(skeleton->maps.memo_sets, MEMO_SETS_SIZE);
	probes->memos.memos = share(skeleton->maps.memos, MEMOS_SIZE);
	if (!probes->counters || !probes->memos.sets || !probes->memos.memos)
		return error_errno(err, "cannot map the BPF tables");
	if (skeleton->rodata->settings.interpreters)
		probes->interpreters = share(skeleton->maps.interpreters, INTERPRETERS_SIZE);
	probes->rings = rings_create(bpf_map__fd(skeleton->maps.rings), cpus, ring_size, err);
	return probes->rings ? 0 : -1;
}

static int attach(struct probes *probes, struct error *err)
{
	struct record_bpf *skeleton = probes->skeleton;
	if (target_mark(&probes->target, skeleton->maps.target_ids, err) < 0 ||
	    loader_attach(skeleton->skeleton, err) < 0 ||
	    target_mark(&probes->target, skeleton->maps.target_ids, err) < 0)
		return -1;
	probes->census_fd = bpf_link__fd(skeleton->links.take_census);
	probes->sample_program_fd = bpf_program__fd(skeleton->progs.on_sample);
	if (skeleton->links.find_holders)
		probes->find_holders_fd = bpf_link__fd(skeleton->links.find_holders);
	probes->wanted_fd = bpf_map__fd(skeleton->maps.wanted);
	probes->polled_files_fd = bpf_map__fd(skeleton->maps.polled_files);
	if (probes->sockets)
		probes->find_sockets_fd = bpf_link__fd(skeleton->links.find_sockets);
	return 0;
}

struct symbols_job {
	struct kallsyms *kallsyms;
	struct record_control control;
};

/* Without symbols, recording goes on as it does when their addresses are hidden. */
static void *read_symbols(void *context)
{
	struct symbols_job *job = context;
	struct error ignored;
	job->kallsyms = kallsyms_load(&ignored) ?: kallsyms_parse("", 0);
	kernel_stacks_find_ranges(job->kallsyms, &job->control);
	return NULL;
}

int probes_init(struct probes *probes, const struct session_options *options, struct error *err)
{
	*probes = (struct probes){ 0 };
	CLEANUP(loader_deinit) struct loader loader = { 0 };
	if (target_open(&probes->target, options->target, options->command, err) < 0 ||
	    loader_init(&loader, err) < 0)
		return -1;

	/* Each takes a good part of the time to start, so they run side by side. */
	struct symbols_job job = { 0 };
	pthread_t thread;
	bool threaded = pthread_create(&thread, NULL, read_symbols, &job) == 0;
	int status = load(probes, options, &loader, err);
	if (threaded)
		pthread_join(thread, NULL);
	else
		read_symbols(&job);
	probes->kallsyms = job.kallsyms;
	if (status < 0)
		return -1;
	*probes->control = job.control;
	return attach(probes, err);
}

void probes_deinit(struct probes *probes)
{
	if (probes->counters)
		munmap(probes->counters, probes->cpus * sizeof(*probes->counters));
	if (probes->memos.sets)
		munmap(probes->memos.sets, MEMO_SETS_SIZE);
	if (probes->memos.memos)
		munmap(probes->memos.memos, MEMOS_SIZE);
	if (probes->interpreters)
		munmap(probes->interpreters, INTERPRETERS_SIZE);
	record_bpf__destroy(probes->skeleton);
	rings_destroy(probes->rings);
	if (probes->kallsyms)
		kallsyms_destroy(probes->kallsyms);
	*probes = (struct probes){ 0 };
}

bool probes_target_has_ended(const struct probes *probes)
{
	return target_has_ended(&probes->target, probes->skeleton->maps.target_ids);
}

uint64_t probes_skipped_runs(const struct probes *probes)
{
	/* A lock call that goes unseen only leaves a sleep without its object. */
	const struct record_bpf *skeleton = probes->skeleton;
	uint64_t skipped = 0;
	struct bpf_program *program;
	bpf_object__for_each_program (program, skeleton->obj)
		if (bpf_program__autoload(program) && program != skeleton->progs.on_posix_lock &&
		    program != skeleton->progs.on_flock)
			skipped += loader_skipped_runs_of(bpf_program__fd(program));
	return skipped;
}

uint64_t probes_lost_events(const struct probes *probes)
{
	uint64_t lost = probes_skipped_runs(probes);
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		lost += __atomic_load_n(&probes->counters[cpu].lost_events, __ATOMIC_RELAXED);
	return lost;
}

uint64_t probes_wrong_kernel_stacks(const struct probes *probes)
{
	uint64_t wrong = 0;
	for (uint32_t cpu = 0; cpu < probes->cpus; cpu++)
		wrong += probes->counters[cpu].wrong_kernel_stacks;
	return wrong;
}
