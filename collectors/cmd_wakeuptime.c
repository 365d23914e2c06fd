/* wakechain wakeuptime: sum sleep time by the waker's kernel stack. */
#include "collectors/blocked/tool.h"

static const char doc[] =
	"Sum sleep time by the waker's kernel stack.\v"
	"A sleep runs from a switch-out to its wake. Where no thread ended it, the waker is an "
	"interrupt such as [irq:timer], or [never woken] or [waker unknown]. With no filter the whole "
	"machine is traced, for SECONDS or until Ctrl-C.\n\n"
	"Examples:\n"
	"  wakechain wakeuptime -p 1234 5\n"
	"      who wakes one process, for five seconds\n"
	"  wakechain wakeuptime -f -m 1000 5\n"
	"      sleeps of a millisecond or more, as folded lines\n\n"
	"Overhead: under a microsecond for each switch and wake of a traced thread.";

int main(int argc, char **argv)
{
	struct blocked_options options;
	blocked_parse(WAKEUPTIME, doc, argc, argv, &options);
	return blocked_run(&options);
}
