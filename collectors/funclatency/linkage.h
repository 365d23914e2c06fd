/* What an ELF file tells the dynamic loader: its name, the libraries it needs, and its symbols. */
#pragma once

#include "base/intern.h"

/* All zeroes is that of a file which could not be read. */
struct linkage {
	bool is_dynamic;    /* it has dynamic symbols */
	bool is_executable; /* and not a library */
	bool has_interpreter, has_exception_tables, is_go;
	char *soname;                    /* may be NULL */
	struct interner needed, symbols; /* the latter both defined and used */
	struct interner search_paths;    /* RPATH and RUNPATH, as stored */
};

/* Parses on a thread without privileges. Leaves `fd` open. */
void linkage_read(struct linkage *linkage, int fd);
void linkage_deinit(struct linkage *linkage);
