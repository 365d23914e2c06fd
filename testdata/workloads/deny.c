/*
 * deny CALL ERRNO COMMAND...: runs the command with one system call skipped, and giving that errno.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned call_number(const char *name)
{
	static const struct {
		const char *name;
		unsigned number;
	} calls[] = {
		{ "capset", SYS_capset },       { "prctl", SYS_prctl },
		{ "setuid", SYS_setuid },       { "setgid", SYS_setgid },
		{ "setgroups", SYS_setgroups }, { "setfsuid", SYS_setfsuid },
		{ "setfsgid", SYS_setfsgid },
	};
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
		if (strcmp(name, calls[i].name) == 0)
			return calls[i].number;
	fprintf(stderr, "deny: unknown call %s\n", name);
	exit(2);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call_number(argv[1]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | strtoul(argv[2], NULL, 10)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
		execvp(argv[3], argv + 3);
	perror("deny");
	return 2;
}
