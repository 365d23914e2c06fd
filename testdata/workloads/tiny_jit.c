/*
 * The smallest runtime: it puts code in anonymous memory and sleeps under it.
 *
 * usage: tiny_jit STEP...
 *   name=NAME   lists the code as NAME in the perf map
 *   sleep=MS    sleeps in the code, 2 ms at a time
 *   tell        writes the code's address and size to the file "code"
 *   fifo        makes the perf map a FIFO
 *   junk        adds bytes that are no line to the perf map
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Calls its second argument with its first, keeping a frame pointer. */
#if defined(__x86_64__)
static const uint8_t machine_code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#else
static const uint32_t machine_code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd,
					 0xd65f03c0 };
#endif

typedef int generated(useconds_t us, int (*function)(useconds_t));

static int append(const char *path, const char *text)
{
	FILE *file = fopen(path, "a");
	if (!file)
		return 1;
	fputs(text, file);
	return fclose(file);
}

static int take_step(const char *step, char *code)
{
	char map[64], line[256];
	snprintf(map, sizeof(map), "/tmp/perf-%d.map", getpid());
	const char *value = strchr(step, '=') ? strchr(step, '=') + 1 : "";
	snprintf(line, sizeof(line), "%lx %zx %s\n", (unsigned long)code, sizeof(machine_code),
		 value);
	if (strncmp(step, "name=", 5) == 0)
		return append(map, line);
	if (strcmp(step, "tell") == 0)
		return append("code", line);
	if (strcmp(step, "fifo") == 0)
		return mkfifo(map, 0600);
	if (strcmp(step, "junk") == 0)
		return append(map, "\xff\xfe\x01 zz\n-1 -1 -1\n");
	for (long ms = strtol(value, NULL, 10); ms > 0; ms -= 2)
		((generated *)code)(2000, usleep);
	return 0;
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		return 1;
	memcpy(code, machine_code, sizeof(machine_code));
	__builtin___clear_cache(code, code + sizeof(machine_code));
	for (int i = 1; i < argc; i++)
		if (take_step(argv[i], code) != 0)
			return 1;
	return 0;
}
