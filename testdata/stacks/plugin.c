/* A library for stack_shapes. Builds with another EDITION differ only in a name. */
#include <sys/prctl.h>
#include <time.h>

#ifndef EDITION
#define EDITION one
#endif
#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

void plugin_call(void (*back)(void));

__attribute__((noinline)) static void EDITION(void (*back)(void))
{
	prctl(PR_SET_NAME, NAME_OF(EDITION));
	if (back)
		back();
}

void plugin_call(void (*back)(void))
{
	EDITION(back);
}

#ifdef SLOW_START
__attribute__((constructor)) static void slow_start(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
}
#endif
