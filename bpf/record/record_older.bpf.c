/*
 * The recorder's programs for kernels before 6.2, which have no bpf_rdonly_cast. A setting cannot
 * switch the calls of it off, because 5.15 refuses a program that names a missing function even in
 * code that never runs. The programs, maps and variables are the same as in
 * bpf/record/record.bpf.c.
 */
#define DIRECT_READS 0
#include "bpf/record/record.bpf.c" /* NOLINT(bugprone-suspicious-include) */
