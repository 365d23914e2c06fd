/*
 * A small x86-64 program with a little of everything that the unwinder reads. The fuzzer's seeds:
 *   cc -nostdlib -static -s -Wl,-n,--build-id,--eh-frame-hdr [-DDEBUG_FRAME | -DGO] tiny.S
 * with -s left out for DEBUG_FRAME. The one for GO is also a seed of the ELF fuzzer, and is read by
 * tests/unit/elf_test.c.
 */
#ifdef DEBUG_FRAME
	.cfi_sections .debug_frame
#endif
	.text
	.globl _start
_start:	xor %ebp, %ebp
	call framed
	hlt

framed:	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	.cfi_remember_state
	call computed
	.cfi_register %rbx, %r12
	call bare
	.cfi_restore_state
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

computed:
	.cfi_startproc
	/* CFA = rsp + 8 + (rip & 15 >= 11) * 8, then a branch over a dereference */
	.cfi_escape 0x0f, 16, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22, 0x31, 0x28, 1, 0, 0x06
	.cfi_escape 0x10, 3, 2, 0x76, 0x78
	.cfi_escape 0x16, 12, 3, 0x12, 0x16, 0x22
	.fill 12, 1, 0x90
	call *%rax
	ret
	.cfi_endproc

bare:	push %rbx
	sub $32, %rsp
	lea clone(%rip), %rax
	call *%rax
	test %eax, %eax
	jz 1f
	call bare
1:	add $32, %rsp
	pop %rbx
	ret

clone:	syscall
	test %eax, %eax
	jnz 1f
	xor %ebp, %ebp
	pop %rdi
	call *%r9
1:	ret
	mov $15, %rax
	syscall
end:

#ifdef GO
	.section .gopclntab, "a"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 0, _start, names - table, 0, 0, sizes - table, rows - table
names:	.asciz "runtime.goexit"
second:	.asciz "main.main"
sizes:	.byte 0, 2, 4, 32, 60, 31, 100, 0
rows:	.long 0, 1f - rows, framed - _start, 2f - rows, end - _start
1:	.long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0
2:	.long framed - _start, second - names, 0, 0, 1, 0, 0, 0, 0, 0, 0
table_end:

	/* The runtime's moduledata: the table, six slices of it, and the bounds of the code. */
	.section .noptrdata, "aw"
	.balign 8
	.quad table, names, sizes - names, sizes - names, 0, 0, 0, 0, 0, 0
	.quad sizes, rows - sizes, rows - sizes, rows, table_end - rows, table_end - rows, rows, 3, 3
	.quad 0, _start, end, _start
#endif
	.section .note.GNU-stack, "", @progbits
