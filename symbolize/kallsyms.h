/*
 * The kernel's text symbols, from /proc/kallsyms. That file has no sizes, so a symbol ends where
 * the next begins, and the last of a module at the end of its page. BPF programs get no name: they
 * come and go, and the next takes the same address. A loaded table never changes, so threads may
 * share it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct kallsyms;

/* The strings live as long as the table. */
struct kernel_symbol {
	uint64_t start, end;
	const char *name;
	const char *module; /* "" for the kernel itself */
};

struct kallsyms *kallsyms_load(struct error *err);
/* Copies `text`. Lines that make no sense are skipped. */
struct kallsyms *kallsyms_parse(const char *text, size_t size);
void kallsyms_destroy(struct kallsyms *kallsyms);

/* Whether no address was shown. Lookups then fail, and listed symbols start and end at 0. */
bool kallsyms_hidden(const struct kallsyms *kallsyms);

/* The function that holds `address`, by the best of its names. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);

/*
 * Lists text symbols by address, every alias too, but no padding or section marker. Start with
 * *position at 0.
 */
bool kallsyms_next(const struct kallsyms *kallsyms, size_t *position, struct kernel_symbol *symbol);
