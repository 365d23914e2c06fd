#include "collectors/funclatency/linkage.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "collectors/common/unprivileged.h"
#include "elf/image.h"
#include "symbolize/elf_file.h"

struct reading {
	struct linkage *linkage;
	int fd;
};

static void read_dynamic(struct linkage *linkage, Elf *elf, const struct elf_section *section)
{
	Elf_Data *entries = elf_getdata(section->handle, NULL);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		const char *text = elf_strptr(elf, section->header.sh_link, entry.d_un.d_val) ?: "";
		if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER ||
		    entry.d_tag == DT_AUXILIARY)
			intern_string(&linkage->needed, text);
		else if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
			intern_string(&linkage->search_paths, text);
		else if (entry.d_tag == DT_FLAGS_1)
			linkage->is_executable = entry.d_un.d_val & DF_1_PIE;
		else if (entry.d_tag == DT_SONAME && !linkage->soname)
			linkage->soname = xstrdup(text);
	}
}

static void read_symbols(struct linkage *linkage, Elf *elf, const struct elf_section *section)
{
	Elf_Data *symbols = elf_getdata(section->handle, NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		intern_string(&linkage->symbols,
			      elf_strptr(elf, section->header.sh_link, symbol.st_name) ?: "");
		linkage->is_dynamic = true;
	}
}

static void read_file(void *context)
{
	const struct reading *reading = context;
	struct linkage *linkage = reading->linkage;
	struct elf_file *file = elf_file_from_fd(fcntl(reading->fd, F_DUPFD_CLOEXEC, 0));
	if (!file)
		return;
	const struct elf_image *image = elf_file_image(file);
	const struct elf_section *dynamic = elf_image_section_of_type(image, SHT_DYNAMIC);
	const struct elf_section *symbols = elf_image_section_of_type(image, SHT_DYNSYM);
	if (dynamic && symbols) {
		read_dynamic(linkage, image->elf, dynamic);
		read_symbols(linkage, image->elf, symbols);
	}
	vec_foreach (segment, &image->segments)
		linkage->has_interpreter |= segment->p_type == PT_INTERP;
	linkage->is_executable |= image->header.e_type == ET_EXEC;
	linkage->has_exception_tables = elf_image_section(image, ".gcc_except_table");
	linkage->is_go = elf_file_is_go(file);
	elf_file_destroy(file);
}

void linkage_read(struct linkage *linkage, int fd)
{
	*linkage = (struct linkage){ 0 };
	struct unprivileged_work work = {
		.name = "linkage",
		.run = read_file,
		.context = &(struct reading){ linkage, fd },
	};
	struct error unread;
	unprivileged_run(&work, &unread);
}

void linkage_deinit(struct linkage *linkage)
{
	free(linkage->soname);
	interner_deinit(&linkage->needed);
	interner_deinit(&linkage->symbols);
	interner_deinit(&linkage->search_paths);
}
