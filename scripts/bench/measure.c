/*
 * usage: measure FILE COMMAND...
 *
 * Runs the command and appends "WALL_SECONDS CPU_SECONDS PEAK_MB" to FILE. CPU time and memory
 * cover the children that it waited for. The status is the command's.
 */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: measure FILE COMMAND...");
	uint64_t start_ns = monotonic_ns();
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(1, "%s", argv[2]);
	double wall = (double)(monotonic_ns() - start_ns) / NS_PER_S;

	FILE *out = fopen(argv[1], "a");
	if (!out)
		err(1, "%s", argv[1]);
	fprintf(out, "%.6f %.6f %.1f\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
		(double)usage.ru_maxrss * 1024 / 1e6);
	if (fclose(out) != 0)
		err(1, "%s", argv[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
