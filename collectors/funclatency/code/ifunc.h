/*
 * An ifunc's symbol names its resolver, a function that each process runs once to pick one of
 * several implementations. The choice depends on the processor and on the process's environment, so
 * all that the resolver could return are taken: the functions whose addresses its code mentions.
 * Nothing of the file is run.
 */
#pragma once

#include "base/error.h"
#include "collectors/funclatency/code/machine_code.h"

/* Appends each once. The error continues a sentence that starts with the ifunc's name. */
int ifunc_implementations(struct machine_code *code, uint64_t resolver,
			  address_list *implementations, struct error *err);
