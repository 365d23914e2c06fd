/*
 * What the walkers of all interpreters share. A walker follows one thread's interpreted frames, and
 * copies the names of code that it has not seen. It is built twice: into BPF for the running
 * thread, and into runtimes/memory_walk.c for threads that were already asleep.
 *
 * The memory that it reads is untrusted. Every loop has a fixed bound and every copy a fixed room.
 * Functions that are marked WALK_STEP are checked by the verifier once, however often they run.
 */
#pragma once

#include "bpf/runtimes/interpreter.h"

#ifdef __bpf__
#define WALK_STEP __noinline
#define WALK_INLINE static __always_inline
#else
#define WALK_STEP static
#define WALK_INLINE static inline
#endif

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define THREAD_LOCALS_DIRECTION (-1) /* from the thread pointer */
#define GLIBC_TID_OFFSET 0x2d0
#else
#define THREAD_LOCALS_DIRECTION 1
#define GLIBC_TID_OFFSET 0xd0
#endif

enum {
	WALK_WORDS = 32,
	WALK_SENT_KEYS = 8192,
	KNOWN_CODES = 65536,
	/*
	 * Code that is freed can be replaced by other code at the same address, and each read of
	 * user memory is dear. So what was read is trusted for this share of the time for which it
	 * has stayed the same. That is at most the first time below where only the code's address
	 * was compared, and the second where the addresses in it were too.
	 */
	TRUSTED_SHARE_OF_AGE = 128,
	UNREAD_TRUST_NS = 1000 * 1000,
	STAMP_TRUST_NS = 50 * 1000 * 1000,
	FRAME_WORDS = 14,
	NEARBY_SIZE = 32768,
};

/* What a walker keeps for a thread from one event to the next. */
struct interpreted_thread {
	__u64 state; /* where the interpreter was last found to keep the thread */
	__u64 next_search_ns;
};

/*
 * A code's stamp is a hash of its address, or of those in it; its key is one of their contents.
 * CPUs share these entries without a lock: `check` is the stamp plus the key, so a torn one fits
 * nothing.
 */
struct known_code {
	__u64 check, key;
	__u64 since_ns; /* It is 0 once the stamp has stood for two keys. */
	__u64 trusted_until_ns;
	__u64 detail; /* the walker's own */
};

struct frame_walk {
	/* These are given. */
	struct interpreter interpreter;
	struct interpreted_thread thread;
	__u64 thread_pointer;
	__u64 futex; /* the one that the thread sleeps on, or 0 */
	__u64 now_ns, epoch;
	__u32 pid, tid; /* The latter is in the thread's own namespace. */
	__u32 cpu;
	__u16 is_sample, is_first_thread;

	/* The thread that holds the lock that this one waits for, in its own namespace, or 0. */
	__u32 owner;

	__u32 window_uses;
	__u64 window_start, window_size; /* of the memory that `window` has a copy of */
	__u64 window[RECORD_PAGE_SIZE / 8 + FRAME_WORDS];
	__u64 next, outer, hash;
	__u64 frame_words[WALK_WORDS], code_words[WALK_WORDS], other_words[WALK_WORDS];
	__u64 code_addresses[INTERPRETED_DEPTH];
	struct record_interpreted list;
	struct record_code code;
	__u64 sent[WALK_SENT_KEYS];
};

/* Whoever builds a walker defines these. The first two return whether they worked. */
WALK_INLINE bool walk_copy(struct frame_walk *walk, void *to, __u64 size, __u64 address);
WALK_INLINE bool walk_send(struct frame_walk *walk, void *message, __u64 size);
WALK_INLINE struct known_code *walk_known_code(struct frame_walk *walk, __u32 index);

/* Returns `value`, or `most` if that is less, in a way that the verifier sees. */
WALK_INLINE __u64 walk_at_most(__u64 value, __u64 most)
{
	__asm__ volatile("" : "+r"(value));
	value = value < most ? value : most;
	__asm__ volatile("" : "+r"(value));
	return value;
}

/* Returns 0 if the word cannot be read. */
WALK_INLINE __u64 walk_word(struct frame_walk *walk, __u64 address)
{
	return walk_copy(walk, walk->other_words, sizeof(__u64), address) ? walk->other_words[0]
									  : 0;
}

/* The id of another pthread, or 0. This thread's own shows whether they are glibc's. */
WALK_INLINE __u32 walk_tid_of(struct frame_walk *walk, __u64 pthread, __u64 own_pthread)
{
	return (__u32)walk_word(walk, own_pthread + GLIBC_TID_OFFSET) == walk->tid
		       ? walk_word(walk, pthread + GLIBC_TID_OFFSET)
		       : 0;
}

WALK_INLINE bool walk_struct(struct frame_walk *walk, __u64 *words, __u16 size, __u64 address)
{
	return walk_copy(walk, words, (__u8)size, address);
}

WALK_INLINE void walk_take_from_window(struct frame_walk *walk, __u64 offset)
{
	__builtin_memcpy(walk->frame_words,
			 &walk->window[walk_at_most(offset / 8, RECORD_PAGE_SIZE / 8)],
			 FRAME_WORDS * sizeof(__u64));
}

/*
 * Reads a frame of a stack that grows upwards into frame_words. Its callers come with it, as far as
 * they are in the same page. A frame that lies far from those, as a generator's does, comes alone.
 */
WALK_INLINE bool walk_stacked_frame(struct frame_walk *walk, __u16 size, __u64 address)
{
	__u64 offset = address - walk->window_start;
	if (offset >= RECORD_PAGE_SIZE || offset + size > walk->window_size) {
		if (walk->window_uses > 1 && offset + NEARBY_SIZE > 2ULL * NEARBY_SIZE)
			return walk_struct(walk, walk->frame_words, size, address);
		offset = address % RECORD_PAGE_SIZE;
		walk->window_uses = 0;
		walk->window_start = address - offset;
		walk->window_size = walk_at_most(offset + size, sizeof(walk->window));
		if (!walk_copy(walk, walk->window,
			       walk_at_most(offset + size, sizeof(walk->window)), address - offset))
			return false;
	}
	walk->window_uses++;
	walk_take_from_window(walk, offset);
	return true;
}

/* The same for a stack that grows downwards from `end`. */
WALK_INLINE bool walk_frame_below(struct frame_walk *walk, __u16 size, __u64 address, __u64 end)
{
	if (address - walk->window_start + size > walk->window_size ||
	    address < walk->window_start) {
		walk->window_start = address;
		walk->window_size = walk_at_most(end - address, RECORD_PAGE_SIZE);
		if (!walk_copy(walk, walk->window, walk_at_most(end - address, RECORD_PAGE_SIZE),
			       address))
			return false;
	}
	walk_take_from_window(walk, address - walk->window_start);
	return true;
}

/* A field of a struct that has been read. Cast the result to the field's size. */
WALK_INLINE __u64 walk_field(const __u64 *words, __u16 offset)
{
	return words[offset / 8 % WALK_WORDS] >> offset % 8 * 8;
}

/* Copies `size` bytes, at most CODE_TEXT_SIZE, and mixes them into the key of the code. */
WALK_INLINE bool walk_hashed_bytes(struct frame_walk *walk, __u64 *words, __u64 size, __u64 address)
{
	size = walk_at_most(size, CODE_TEXT_SIZE);
	words[size / 8] = 0;
	if (size && !walk_copy(walk, words, size, address))
		return false;
	__u64 hash = record_mix(walk->code.key, size);
	for (__u64 i = 0; i < CODE_TEXT_SIZE / 8 && i * 8 < size; i++)
		hash = record_mix(hash, words[i]);
	walk->code.key = hash;
	return true;
}

/* Copies a text of `size` bytes into `code`. Of a file that is too long it takes the end. */
WALK_STEP int walk_copy_text(struct frame_walk *walk, __u32 which, __u64 address, __u64 size,
			     __u32 width)
{
	if (!walk)
		return false;
	struct code_text *text = &walk->code.texts[walk_at_most(which, CODE_TEXTS - 1)];
	text->width = width;
	text->size = walk_at_most(size, CODE_TEXT_SIZE);
	return walk_hashed_bytes(walk, text->words, text->size,
				 address + (which == CODE_FILE ? size - text->size : 0));
}

/* Returns the key of the code with this stamp, or 0 if it must be read. */
WALK_INLINE __u64 walk_trusted_key(struct frame_walk *walk, __u64 stamp, __u64 *detail)
{
	const struct known_code *known = walk_known_code(walk, stamp % KNOWN_CODES);
	if (!known)
		return 0;
	__u64 key = known->key;
	*detail = known->detail;
	return known->check == stamp + key + *detail && walk->now_ns < known->trusted_until_ns ? key
											       : 0;
}

/* `longest_ns` limits the trust. It is 0 if no other code can ever have the stamp. */
WALK_STEP int walk_note_key(struct frame_walk *walk, __u64 stamp, __u64 key, __u64 detail,
			    __u64 longest_ns)
{
	struct known_code *known = walk ? walk_known_code(walk, stamp % KNOWN_CODES) : 0;
	if (!known)
		return 0;
	__u64 since_ns = known->check != stamp + known->key + known->detail ? walk->now_ns
			 : known->key == key                                ? known->since_ns
									    : 0;
	__u64 trust_ns = since_ns && since_ns < walk->now_ns
				 ? (walk->now_ns - since_ns) / TRUSTED_SHARE_OF_AGE
				 : 0;
	trust_ns = trust_ns < longest_ns ? trust_ns : longest_ns;
	*known = (struct known_code){ stamp + key + detail, key, since_ns,
				      longest_ns ? walk->now_ns + trust_ns : ~0ULL, detail };
	return 0;
}

WALK_INLINE void walk_add_frame(struct frame_walk *walk, __u64 address,
				struct interpreted_frame frame)
{
	__u32 index = walk->list.head.number++ % INTERPRETED_DEPTH;
	walk->code_addresses[index] = address;
	walk->list.frames[index] = frame;
	walk->hash = record_mix(walk->hash + frame.code, frame.position * 2ULL + frame.is_entry);
}

/* Says that native code called the frame that was added last. */
WALK_INLINE void walk_end_group(struct frame_walk *walk)
{
	if (!walk->list.head.number)
		return;
	walk->list.frames[(walk->list.head.number - 1) % INTERPRETED_DEPTH].is_entry = true;
	walk->hash = record_mix(walk->hash, 1);
}

WALK_INLINE __u64 *walk_sent_slot(struct frame_walk *walk, __u64 key)
{
	return &walk->sent[(key >> 8) % WALK_SENT_KEYS];
}
