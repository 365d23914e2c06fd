#include "collectors/record/translate/code_modules.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/regular_file.h"
#include "collectors/record/translate/jit_names.h"
#include "symbolize/elf_file.h"

#define UNMAPPED_FILE_NS (5 * NS_PER_S)

enum {
	MODULES_MEMORY = 48 << 20
};

struct code_module {
	struct code_file *file;
	uint32_t id;
	uint64_t used_ns;
	struct unwind_module *module;
	struct elf_file *vdso;
	struct jit_names *jit;
};

struct code_modules {
	struct catalog *catalog;
	VEC(struct code_module *) uses;
	uint64_t now_ns;
};

struct code_modules *code_modules_create(struct catalog *catalog)
{
	struct code_modules *code = xcalloc(1, sizeof(*code));
	code->catalog = catalog;
	code->now_ns = monotonic_ns();
	return code;
}

static void let_go(struct code_modules *code, struct code_module *use)
{
	if (use->jit)
		jit_names_update(use->jit, use->file, true, code->catalog);
	jit_names_destroy(use->jit);
	if (use->vdso)
		elf_file_destroy(use->vdso);
	if (use->module)
		unwind_module_destroy(use->module);
	use->file->use = NULL;
	use->file->held = false;
	free(use);
}

void code_modules_destroy(struct code_modules *code)
{
	if (!code)
		return;
	vec_foreach (use, &code->uses)
		let_go(code, *use);
	vec_deinit(&code->uses);
	free(code);
}

/* Every process has the same vdso as this one. Its section headers come last. */
static void open_vdso(struct code_module *use)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval() gives it */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return;
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	use->module = unwind_module_from_memory(image, size);
	use->vdso = elf_file_from_memory(image, size);
}

static struct unwind_module *open_module(const struct code_file *file)
{
	struct stat status;
	if (fstat(file->fd, &status) < 0 ||
	    regular_file_mtime_ns(&status) != file->description.mtime_ns)
		return NULL;
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? NULL : unwind_module_from_fd(fd);
}

static struct code_module *take_hold(struct code_modules *code, struct code_file *file)
{
	struct code_module *use = xcalloc(1, sizeof(*use));
	use->file = file;
	file->use = use;
	file->held = true;
	vec_push(&code->uses, use);

	struct capture_file description = file->description;
	if (description.kind == CAPTURE_FILE_JIT)
		use->jit = jit_names_create();
	else if (description.kind == CAPTURE_FILE_VDSO)
		open_vdso(use);
	else if (description.kind == CAPTURE_FILE_ELF)
		use->module = open_module(file);

	if (use->module) {
		description.build_id_size = unwind_module_build_id(
			use->module, description.build_id, sizeof(description.build_id));
		if (!file->described) {
			memcpy(file->description.build_id, description.build_id,
			       sizeof(description.build_id));
			file->description.build_id_size = description.build_id_size;
			file->described = true;
		}
	} else if (!use->jit) {
		description.kind = CAPTURE_FILE_UNREAD;
	}
	use->id = catalog_file(code->catalog, &description);
	return use;
}

bool code_modules_locate(struct code_modules *code, const struct address_space *space, uint64_t pc,
			 struct unwind_place *place)
{
	const struct mapping *mapping = address_space_find(space, pc);
	if (!mapping)
		return false;
	struct code_module *use = mapping->file->use ?: take_hold(code, mapping->file);
	use->used_ns = code->now_ns;
	uint64_t start = mapping->offset;
	if (use->module && !unwind_module_address(use->module, mapping->offset, &start))
		return false;
	*place = (struct unwind_place){ use->module, use->jit, start + (pc - mapping->start), use };
	return true;
}

uint32_t code_modules_frame(struct code_modules *code, const struct unwind_frame *frame,
			    uint64_t time_ns)
{
	const struct code_module *use = frame->place.owner;
	bool is_new;
	if (!use)
		return catalog_frame(code->catalog, (struct capture_frame){ 0 }, &is_new);
	uint64_t address = frame->place.address;
	uint32_t id = catalog_frame(code->catalog,
				    (struct capture_frame){ 0, use->id, address, frame->function },
				    &is_new);
	struct elf_symbol symbol;
	if (use->jit)
		jit_names_see(use->jit, id, address, time_ns);
	else if (is_new && use->vdso && elf_file_find(use->vdso, address, &symbol))
		catalog_save_name(code->catalog, id, symbol.name, address - symbol.address);
	return id;
}

static int by_latest_use(const void *a, const void *b)
{
	const struct code_module *const *first = a, *const *second = b;
	return COMPARE((*second)->used_ns, (*first)->used_ns);
}

static void trim_modules(struct code_modules *code)
{
	size_t memory = 0;
	vec_sort(&code->uses, by_latest_use);
	vec_foreach (use, &code->uses) {
		if (!(*use)->module)
			continue;
		if (memory > MODULES_MEMORY)
			unwind_module_trim((*use)->module);
		else
			memory += unwind_module_memory((*use)->module);
	}
}

void code_modules_tick(struct code_modules *code, uint64_t now_ns)
{
	code->now_ns = now_ns;
	size_t kept = 0;
	vec_foreach (item, &code->uses) {
		struct code_module *use = *item;
		/* A program may be run again, but JIT code ends with its process. */
		if (!use->file->mappings &&
		    (use->jit || now_ns > use->used_ns + UNMAPPED_FILE_NS)) {
			let_go(code, use);
			continue;
		}
		if (use->jit)
			jit_names_update(use->jit, use->file, false, code->catalog);
		code->uses.items[kept++] = use;
	}
	code->uses.count = kept;
	trim_modules(code);
}
