/* wakechain offwaketime: sum off-CPU time by the sleeper's and the waker's stacks. */
#include "collectors/blocked/tool.h"

static const char doc[] =
	"Sum off-CPU time by the sleeper's and the waker's stacks.\v"
	"A wait runs from a switch-out to the next switch-in. Where no thread ended it, the waker is "
	"an interrupt such as [irq:timer], or [preempted], [never woken] or [waker unknown]. With no "
	"filter the whole machine is traced, for SECONDS or until Ctrl-C. To follow wakers further, "
	"use record.\n\n"
	"Examples:\n"
	"  wakechain offwaketime -p 1234 5\n"
	"      one process for five seconds\n"
	"  wakechain offwaketime -f -p 1234 5 | flamegraph.pl --colors=chain >wake.svg\n"
	"      the same as a flame graph\n\n"
	"Overhead: one or two microseconds for each switch and wake of a traced thread, and a few more the first "
	"time that a stack is seen.";

int main(int argc, char **argv)
{
	struct blocked_options options;
	blocked_parse(OFFWAKETIME, doc, argc, argv, &options);
	return blocked_run(&options);
}
