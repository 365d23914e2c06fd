/*
 * Finds where probes must go to time a function without touching its return address: its entry,
 * and each return instruction that can end a call of it. A breakpoint that lands in data or inside
 * an instruction corrupts the program, so a function is refused where there is doubt.
 *
 * A call that is handed on by a jump (a tail call) ends at a return of the function jumped to, with
 * the stack pointer that it began with. That function has callers of its own too, so the jump and
 * its target get probes as well; bpf/live/funclatency.h says what each role does.
 *
 *	f:  test %edi,%edi    SITE_START          g:  push %rbx    SITE_ARRIVE
 *	    jne g             SITE_JUMP               ...
 *	    xor %eax,%eax     SITE_STAY               pop %rbx
 *	    ret               SITE_RETURN             ret          SITE_RETURN
 */
#pragma once

#include "base/error.h"
#include "collectors/funclatency/code/machine_code.h"
#include "collectors/funclatency/code/sites.h"

/*
 * Appends the sites of the function at `entry`, or nothing on failure. The error continues a
 * sentence that starts with the function's name.
 */
int exits_find(struct machine_code *code, uint64_t entry, site_list *sites, struct error *err);
/* The same for its SITE_START alone. */
int exits_find_start(struct machine_code *code, uint64_t entry, site_list *sites,
		     struct error *err);
/* Whether any of them jumps to the start of one, which a lone probe there takes for a new call. */
bool exits_jump_to_start(struct machine_code *code, const address_list *entries);
