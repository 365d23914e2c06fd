#include "runtimes/hotspot/hotspot.h"

#include <stdio.h>

#include "base/alloc.h"
#include "elf/exports.h"
#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/interpreter.h"
#include "unwind/frame_pointer.h"

enum {
	OLDEST_VERSION = 11,
	NEWEST_VERSION = 25
};

/* Places in an interpreted frame, as distances in bytes below its frame pointer. */
enum {
	CALLER_TOP_SLOT = MACHINE_WORD,     /* the caller's stack top, when it called this frame */
	OWN_TOP_SLOT = 2 * MACHINE_WORD,    /* this frame's stack top, while it makes a call */
	FIXED_PART_SIZE = 8 * MACHINE_WORD, /* the stack top always lies below this */
};

/* The stack top is noted as an address or, from JDK 22, as a negative number of words from fp. */
static uint64_t decode_top(uint64_t noted, uint64_t fp)
{
	bool relative = (int64_t)noted < 0 && (int64_t)noted > -FRAME_POINTER_MAX_FRAME_SIZE;
	return relative ? fp + noted * MACHINE_WORD : noted;
}

/*
 * Without -XX:+PreserveFramePointer, compiled methods leave the frame pointer of the nearest
 * interpreted frame in the register. An interpreted frame notes its stack top while it makes a
 * call. So if `fp` leads to such a note, and the call that it tells of is not the one that the walk
 * has just come out of, then compiled frames lie in between.
 */
static bool skips_compiled_frames(struct walk *walk, uint64_t fp)
{
	uint64_t noted, callee_noted, return_pc;
	if (!walk_peek(walk, fp - OWN_TOP_SLOT, &noted))
		return false;
	uint64_t top = decode_top(noted, fp);
	if (top % MACHINE_WORD || top <= walk->sp + MACHINE_WORD || top >= fp - FIXED_PART_SIZE)
		return false;

	/* If that call went to our callee and it is interpreted, it has noted the same top. */
	uint64_t callee_slot = walk->sp - MACHINE_FRAME_RECORD_SIZE - CALLER_TOP_SLOT;
	if (walk->pc_kind == PC_RETURN &&
	    (!walk_peek(walk, callee_slot, &callee_noted) || callee_noted == top))
		return false;
	/* If it went to our callee and that is compiled, it pushed our own pc at the top. */
	struct unwind_place place;
	if (!MACHINE_HAS_LINK_REGISTER &&
	    (!walk_peek(walk, top - MACHINE_WORD, &return_pc) || return_pc == walk->pc ||
	     !walk_locate(walk, return_pc, &place) || !place.anonymous))
		return false;

	/* These words have ended the walk, so they belong in the result. */
	walk_read(walk, fp - OWN_TOP_SLOT, &noted);
	walk_read(walk, top - MACHINE_WORD, &return_pc);
	if (walk->pc_kind == PC_RETURN)
		walk_read(walk, callee_slot, &callee_noted);
	return true;
}

static bool examine(struct elf_image *image, struct interpreter_file *found)
{
	if (!elf_image_mentions_symbol(image, "gHotSpotVMStructs"))
		return false;
	found->evaluator = elf_exports_find(image, "JNI_CreateJavaVM").st_value;
	found->tables[0] = elf_exports_find(image, "gHotSpotVMStructs").st_value;
	found->tables[1] = elf_exports_find(image, "gHotSpotVMTypes").st_value;
	found->description.kind =
		MACHINE_HAS_LINK_REGISTER ? INTERPRETER_NONE : INTERPRETER_HOTSPOT;
	snprintf(found->version, sizeof(found->version), "HotSpot%s",
		 MACHINE_HAS_LINK_REGISTER ? " on arm64" : "");
	return found->evaluator;
}

static void *attach(struct process_memory memory, struct interpreter_file *file)
{
	struct jvm jvm = { .memory = memory };
	uint64_t bias = file->description.bias;
	if (jvm_read_tables(&jvm, bias + file->tables[0], bias + file->tables[1]) &&
	    jvm.version >= OLDEST_VERSION && jvm.version <= NEWEST_VERSION)
		return xmemdup(&jvm, sizeof(jvm));
	/* With no version at all, the process has gone. */
	if (jvm_number(&jvm, 0, AT_VERSION, sizeof(int))) {
		snprintf(file->version, sizeof(file->version), "HotSpot %u", jvm.version);
		file->description.kind = INTERPRETER_NONE;
	}
	return NULL;
}

static void detach(void *jvm)
{
	code_cache_forget(jvm);
	java_methods_forget(jvm);
	free(jvm);
}

static const struct virtual_machine machine = {
	.attach = attach,
	.detach = detach,
	.step = java_frames_step,
	.name_frame = java_frames_name,
	.find_lock_waits = java_threads_find_lock_waits,
	.find_thread_name = java_threads_find_name,
};

static const struct interpreter_runtime interpreter = {
	.kind = INTERPRETER_HOTSPOT,
	.name = "java",
	.library = "libjvm",
	.examine = examine,
	.machine = &machine,
};

const struct runtime hotspot_runtime = {
	.interpreter = &interpreter,
	.frame_pointer_is_stale = skips_compiled_frames,
};
