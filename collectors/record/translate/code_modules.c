#include "collectors/record/translate/code_modules.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/regular_file.h"
#include "collectors/record/translate/interpreter_code.h"
#include "collectors/record/translate/jit_names.h"
#include "elf/image.h"
#include "symbolize/elf_file.h"

/* The unwind tables of a program that has exited are kept this long, in case it is run again. */
#define UNMAPPED_FILE_NS (5 * NS_PER_S)

enum {
	MODULES_MEMORY = 48 << 20
};

struct code_module {
	struct code_file *file;
	uint32_t id; /* This is the file's id in the capture. */
	struct capture_file description;
	uint64_t used_ns;
	/* Each of these is NULL for the kinds of file that have no use for it. */
	struct unwind_module *unwind;
	struct elf_file *vdso;
	struct jit_names *jit;
	struct interpreter_code interpreter;
	struct machine machine;
};

struct code_modules {
	struct catalog *catalog;
	VEC(struct code_module *) all;
	size_t jit_count;
	uint64_t now_ns;
};

struct code_modules *code_modules_create(struct catalog *catalog)
{
	struct code_modules *modules = xcalloc(1, sizeof(*modules));
	modules->catalog = catalog;
	modules->now_ns = monotonic_ns();
	return modules;
}

static void module_destroy(struct code_modules *modules, struct code_module *module)
{
	if (module->jit) {
		jit_names_update(module->jit, module->file, true, modules->catalog);
		jit_names_destroy(module->jit);
		modules->jit_count--;
	}
	machine_deinit(&module->machine);
	interpreter_code_deinit(&module->interpreter);
	elf_file_destroy(module->vdso);
	unwind_module_destroy(module->unwind);
	module->file->module = NULL;
	module->file->has_module = false;
	free(module);
}

void code_modules_destroy(struct code_modules *modules)
{
	if (!modules)
		return;
	vec_foreach (module, &modules->all)
		module_destroy(modules, *module);
	vec_deinit(&modules->all);
	free(modules);
}

/* Every process has the same vdso as this one. It ends with its section headers. */
static void open_vdso(struct code_module *module, struct capture_file *description)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval() gives it */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return;
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	module->unwind = unwind_module_from_memory(image, size);
	module->vdso = elf_file_from_memory(image, size);
	if (!module->vdso)
		return;
	const struct build_id *id = &elf_file_image(module->vdso)->build_id;
	memcpy(description->build_id, id->bytes, id->size);
	description->build_id_size = id->size;
}

/* An original may have been overwritten since it was mapped. A copy never is. */
static struct unwind_module *open_elf(const struct code_file *file)
{
	struct stat status;
	if (fstat(file->fd, &status) < 0 ||
	    (regular_file_mtime_ns(&status) != file->description.mtime_ns && !file->is_copy))
		return NULL;
	return unwind_module_borrow_fd(file->fd);
}

static struct code_module *module_create(struct code_modules *modules, struct code_file *file)
{
	struct code_module *module = xcalloc(1, sizeof(*module));
	module->file = file;
	file->module = module;
	file->has_module = true;
	vec_push(&modules->all, module);

	struct capture_file description = file->description;
	if (description.kind == CAPTURE_FILE_JIT) {
		module->jit = jit_names_create();
		modules->jit_count++;
	} else if (description.kind == CAPTURE_FILE_VDSO) {
		open_vdso(module, &description);
	} else if (description.kind == CAPTURE_FILE_ELF) {
		module->unwind = open_elf(file);
	}

	if (module->unwind) {
		file->in_stacks = true;
	} else if (!module->jit) {
		description.kind = CAPTURE_FILE_UNREAD;
		description.build_id_size = 0;
	}
	if (module->unwind && file->interpreter.description.kind)
		description.runtime = file->interpreter.version;
	module->description = description;
	module->id = catalog_file(modules->catalog, &description);
	return module;
}

bool code_modules_locate(struct code_modules *modules, const struct address_space *space,
			 uint64_t pc, struct unwind_place *place)
{
	const struct mapping *mapping = address_space_find(space, pc);
	if (!mapping)
		return false;
	struct code_module *module = mapping->file->module ?: module_create(modules, mapping->file);
	module->used_ns = modules->now_ns;
	uint64_t start = mapping->offset;
	if (module->unwind && !unwind_module_address(module->unwind, mapping->offset, &start))
		return false;
	*place = (struct unwind_place){ module->unwind, module->jit, start + (pc - mapping->start),
					module };
	return true;
}

uint32_t code_modules_frame(struct code_modules *modules, const struct unwind_frame *frame,
			    uint64_t time_ns)
{
	const struct code_module *module = frame->place.owner;
	bool is_new;
	if (!module)
		return catalog_frame(modules->catalog, (struct capture_frame){ 0 }, &is_new);
	uint64_t address = frame->place.address;
	uint32_t id = catalog_frame(
		modules->catalog, (struct capture_frame){ 0, module->id, address, frame->function },
		&is_new);
	struct elf_symbol symbol;
	if (module->jit)
		jit_names_see(module->jit, id, address, time_ns);
	else if (is_new && module->vdso && elf_file_find(module->vdso, address, &symbol))
		catalog_save_name(modules->catalog, id, symbol.name, address - symbol.address);
	return id;
}

struct machine *code_modules_machine(struct code_modules *modules,
				     const struct address_space *space)
{
	vec_foreach (mapping, &space->mappings) {
		struct code_file *file = mapping->file;
		if (file->description.kind == CAPTURE_FILE_JIT && file->memory_fd >= 0)
			return machine_attach(
				&(file->module ?: module_create(modules, file))->machine, file);
	}
	return NULL;
}

enum native_role code_modules_role(const struct unwind_frame *frame)
{
	struct code_module *module = frame->place.owner;
	if (!module || !module->unwind || !module->file->interpreter.description.kind)
		return NATIVE_FOREIGN;
	return interpreter_code_role(&module->interpreter, &module->file->interpreter, frame);
}

static int by_latest_use(const void *a, const void *b)
{
	const struct code_module *const *first = a, *const *second = b;
	return COMPARE((*second)->used_ns, (*first)->used_ns);
}

static void trim_modules(struct code_modules *modules)
{
	size_t memory = 0;
	vec_sort(&modules->all, by_latest_use);
	vec_foreach (module, &modules->all) {
		if (!(*module)->unwind)
			continue;
		if (memory > MODULES_MEMORY)
			unwind_module_trim((*module)->unwind);
		else
			memory += unwind_module_memory((*module)->unwind);
	}
}

/* A program may be run again, but generated code ends with its process. */
static void remove_unused(struct code_modules *modules)
{
	size_t kept = 0;
	vec_foreach (item, &modules->all) {
		struct code_module *module = *item;
		if (!module->file->mappings &&
		    (module->jit || modules->now_ns > module->used_ns + UNMAPPED_FILE_NS))
			module_destroy(modules, module);
		else
			modules->all.items[kept++] = module;
	}
	modules->all.count = kept;
}

void code_modules_on_exit(struct code_modules *modules)
{
	if (modules->jit_count)
		remove_unused(modules);
}

void code_modules_tick(struct code_modules *modules, uint64_t now_ns)
{
	modules->now_ns = now_ns;
	remove_unused(modules);
	vec_foreach (module, &modules->all)
		if ((*module)->jit)
			jit_names_update((*module)->jit, (*module)->file, false, modules->catalog);
	trim_modules(modules);
}

void code_modules_renew(struct code_modules *modules)
{
	vec_foreach (item, &modules->all) {
		struct code_module *module = *item;
		module->id = catalog_file(modules->catalog, &module->description);
		if (module->jit)
			jit_names_forget_frames(module->jit);
	}
}
