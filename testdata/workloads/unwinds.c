/*
 * Functions that end in unusual ways, for funclatency. To throw here is to unwind the stack as an
 * exception does, and like an exception it aborts at a return address that it does not know. The
 * program starts once standard input has ended.
 *
 *	unwinds throw COUNT      COUNT calls of may_throw() return, and as many throw
 *	unwinds tail COUNT       the same for hands_on(), which tail-calls may_throw()
 *	unwinds pointer COUNT    calls of by_pointer(), which tail-calls through a pointer
 *	unwinds escape COUNT     the same, but they throw
 *	unwinds fork COUNT       as pointer, and then a child does as escape
 *	unwinds shapes COUNT     calls of pick(), which is a switch, count_down() and empty()
 *	unwinds cost COUNT       prints the CPU nanoseconds of a call of may_throw()
 *	unwinds tail-cost COUNT  the same for hands_on()
 *
 * After each throw it sleeps for 100 ms, which no call's time should include.
 */
#include <setjmp.h>
#include <string.h>
#include <sys/wait.h>
#include <unwind.h>

#include "testdata/workloads/workload.h"

#define PAUSE_NS 100000000

typedef long (*step)(long throws);

static jmp_buf catcher;
static _Unwind_Word catcher_stack;
static volatile long sink;

static _Unwind_Reason_Code
stop_at_catcher(__attribute__((unused)) int version, _Unwind_Action actions,
		__attribute__((unused)) _Unwind_Exception_Class class,
		__attribute__((unused)) struct _Unwind_Exception *exception,
		struct _Unwind_Context *context, __attribute__((unused)) void *argument)
{
	if (actions & _UA_END_OF_STACK)
		abort();
	if (_Unwind_GetCFA(context) > catcher_stack)
		longjmp(catcher, 1);
	return _URC_NO_REASON;
}

FRAME long may_throw(long throws)
{
	static struct _Unwind_Exception exception;
	if (throws) {
		_Unwind_ForcedUnwind(&exception, stop_at_catcher, NULL);
		abort();
	}
	return sink;
}

FRAME long hands_on(long throws)
{
	sink++;
	return may_throw(throws);
}

static volatile step pointer = may_throw;

FRAME long by_pointer(long throws)
{
	return pointer(throws);
}

/* Every step is called from one place, with one stack pointer. */
FRAME void attempt(step function, long throws)
{
	char here;
	catcher_stack = (_Unwind_Word)&here;
	if (setjmp(catcher))
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	else
		sink = function(throws);
	catcher_stack = 0;
}

FRAME long pick(long choice)
{
	switch (choice % 7) {
	case 0:
		return sink;
	case 1:
		return sink * 3;
	case 2:
		return sink = 5;
	case 3:
		return sink ^ 77;
	case 4:
		return sink += choice;
	case 5:
		return hands_on(0);
	default:
		return -sink;
	}
}

/* The loop goes back to the function's first instruction. */
FRAME void count_down(volatile long *left)
{
	while (--*left)
		continue;
}

FRAME void empty(void)
{
	__asm__ volatile("");
}

static void call_shapes(long choice)
{
	long left = 5;
	sink = pick(choice);
	count_down(&left);
	empty();
}

static int measure_calls(step function, long count)
{
	long long start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long i = 0; i < count; i++)
		function(0);
	printf("%lld\n", (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (count ?: 1));
	return 0;
}

static int throw_in_child(long count)
{
	int status;
	if (!fork()) {
		while (count--)
			attempt(by_pointer, 1);
		_exit(0);
	}
	return wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	const char *mode = argv[1];
	long count = strtol(argv[2], NULL, 10);
	while (getchar() != EOF)
		continue;
	if (strstr(mode, "cost"))
		return measure_calls(!strcmp(mode, "cost") ? may_throw : hands_on, count);
	for (long i = 0; i < count; i++) {
		if (!strcmp(mode, "throw") || !strcmp(mode, "tail")) {
			step function = !strcmp(mode, "tail") ? hands_on : may_throw;
			attempt(function, 1);
			if (function == hands_on)
				attempt(may_throw, 0);
			attempt(function, 0);
		} else if (!strcmp(mode, "shapes")) {
			call_shapes(i);
		} else {
			attempt(by_pointer, !strcmp(mode, "escape"));
		}
	}
	return !strcmp(mode, "fork") && throw_in_child(count);
}
