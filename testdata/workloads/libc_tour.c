/* A short run through many kinds of C library code, to be unwound at every instruction. */
#include <alloca.h>
#include <fnmatch.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void format_and_sort(int count)
{
	char(*words)[32] = alloca(count * sizeof(*words));
	for (int i = 0; i < count; i++)
		snprintf(words[i], sizeof(words[i]), "%g %s %x", 1.0 / (i + 3), "word", i);
	qsort(words, count, sizeof(*words), compare);
	FILE *file = fopen("/dev/null", "w");
	if (!file)
		abort();
	fprintf(file, "%f %d\n", strtod(words[0], NULL), fnmatch("*w?r[a-z]*", words[1], 0));
	fclose(file);
}

static void on_signal(int number)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	nanosleep(&(struct timespec){ .tv_nsec = number }, NULL);
}

static void *match(void *text)
{
	regex_t pattern;
	regcomp(&pattern, "a|b", REG_EXTENDED);
	int missed = regexec(&pattern, text, 0, NULL, 0);
	regfree(&pattern);
	return missed ? NULL : text;
}

/* Its callers never return. */
static void at_exit(void)
{
	on_signal(1);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	(void)argv;
	atexit(at_exit);
	format_and_sort(argc + 3);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	raise(SIGUSR1);
	pthread_create(&thread, NULL, match, "a text");
	pthread_join(thread, NULL);
	return 0;
}
