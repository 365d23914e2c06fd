/*
 * The machine code of one ELF file: its instructions, how they divide into parts, and where calls
 * through the GOT lead. Addresses are the file's own. The file is untrusted.
 */
#pragma once

#include "base/vec.h"
#include "collectors/funclatency/code/instruction.h"
#include "symbolize/elf_file.h"

struct machine_code;

typedef VEC(uint64_t) address_list;

/* `file` must outlive it. */
struct machine_code *machine_code_create(struct elf_file *file);
void machine_code_destroy(struct machine_code *code);

/* False unless an executable segment holds a whole instruction there. */
bool machine_code_decode(struct machine_code *code, uint64_t address,
			 struct machine_instruction *instruction);
/* Reads bytes of any segment. */
bool machine_code_read(const struct machine_code *code, uint64_t address, void *data, size_t size);
/* A pointer as the file stores it, or 0. */
uint64_t machine_code_read_pointer(const struct machine_code *code, uint64_t address, size_t index);
/* Whether all instructions have one size, so that decoding cannot get out of step. */
bool machine_code_has_fixed_width(const struct machine_code *code);

/* A function, or a piece that the compiler has split off one, such as f.cold. */
struct code_part {
	uint64_t start, end;
	const char *name;      /* NULL if it has no symbol */
	bool has_landing_pads; /* places where only the unwinder enters it */
};

/* The part that holds `address`, by the symbols or else by the CFI. */
bool machine_code_part_at(struct machine_code *code, uint64_t address, struct code_part *part);
/* Lists the starts of the parts that are named after `function`. Start with *position 0. */
bool machine_code_next_cold_part(struct machine_code *code, uint64_t function, size_t *position,
				 uint64_t *start);

/* Whether the CFI says that more is on the stack here than there was at the function's entry. */
bool machine_code_has_frame(struct machine_code *code, uint64_t address);

/* What the dynamic loader puts in a slot of the GOT. */
struct got_target {
	uint64_t address; /* 0 if it is in another file */
	const char *name; /* may be NULL */
	bool is_resolver; /* `address` is that of an ifunc's resolver */
};

bool machine_code_got_target(struct machine_code *code, uint64_t slot, struct got_target *target);
/* The same for the slot that the PLT stub at `address` jumps through. False if it is no stub. */
bool machine_code_stub_target(struct machine_code *code, uint64_t address,
			      struct got_target *target);
