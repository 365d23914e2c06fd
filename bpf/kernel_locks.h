/* The kernel's types for file locks, in the manner of bpf/kernel.h. */
#pragma once

#include "bpf/kernel_files.h"

enum {
	LOCK_TYPE_WRITE = 1,
	LOCK_TYPE_UNLOCK = 2,
	LOCK_OF_OPEN_FILE = 2 | 1024, /* FL_FLOCK or FL_OFDLCK: it belongs to no one process */
	LOCK_ERROR_BUSY = -11,        /* EAGAIN */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct file_lock_context {
	struct list_head flc_flock, flc_posix;
};

/* From 6.9 a struct file_lock starts with this. */
struct file_lock_core {
	struct list_head flc_list, flc_blocked_requests, flc_blocked_member;
	void *flc_owner;
	unsigned int flc_flags;
	unsigned char flc_type;
	int flc_pid;
	struct file *flc_file;
};

struct file_lock___flat {
	struct list_head fl_list, fl_blocked_requests, fl_blocked_member;
	void *fl_owner;
	unsigned int fl_flags;
	unsigned char fl_type;
	int fl_pid;
	struct file *fl_file;
};

struct file_lock {
	long long fl_start, fl_end;
};

#pragma clang attribute pop

/* `lock` is the address of a struct file_lock, and `name` a member without its prefix. */
#define LOCK_READ(lock, name)                                                                      \
	(bpf_core_type_exists(struct file_lock_core)                                               \
		 ? BPF_CORE_READ((struct file_lock_core *)(lock), flc_##name)                      \
		 : BPF_CORE_READ((struct file_lock___flat *)(lock), fl_##name))
#define LOCK_OFFSET(name)                                                                          \
	(bpf_core_type_exists(struct file_lock_core)                                               \
		 ? bpf_core_field_offset(struct file_lock_core, flc_##name)                        \
		 : bpf_core_field_offset(struct file_lock___flat, fl_##name))
