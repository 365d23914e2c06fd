/* Sends what a new program was started with, since it may be gone before /proc can be read. */
#pragma once

#include "bpf/record/thread.bpf.h"

static __always_inline void send_arguments(const struct outlet *out, struct task_struct *task,
					   const struct thread *thread)
{
	struct record_arguments *message = bpf_ringbuf_reserve(out->ring, sizeof(*message), 0);
	if (!message)
		return;
	__u64 start = task->mm->arg_start,
	      size = settings.arguments ? task->mm->arg_end - start : 0;
	size = bounded(size < RECORD_ARGUMENTS_SIZE ? size : RECORD_ARGUMENTS_SIZE - 1,
		       RECORD_ARGUMENTS_SIZE);
	if (bpf_probe_read_user(message->bytes, size, (void *)start))
		size = 0;
	message->head = (struct record_head){ .kind = RECORD_ARGUMENTS, .number = size };
	message->thread = thread->identity.key;
	message->folder_inode = BPF_CORE_READ(task, fs, pwd.dentry, d_inode, i_ino);
	bpf_probe_read_kernel_str(message->program, sizeof(message->program),
				  BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
	bpf_ringbuf_submit(message, wakeup_flag(out, sizeof(*message)));
}
