/* wakechain offcputime: sum off-CPU time by stack. */
#include "collectors/blocked/tool.h"

static const char doc[] =
	"Sum off-CPU time by stack.\v"
	"A wait runs from a switch-out to the next switch-in, so preemptions count unless --state "
	"leaves them out. Waits that cross the start or the end count for their part inside. User "
	"stacks need no frame pointers. With no filter the whole machine is traced, for SECONDS or "
	"until Ctrl-C.\n\n"
	"Examples:\n"
	"  wakechain offcputime -p 1234 5\n"
	"      one process for five seconds\n"
	"  wakechain offcputime -f -- make | flamegraph.pl --countname=us >make.svg\n"
	"      a flame graph of a command\n"
	"  wakechain offcputime -K --state 2 -i 1\n"
	"      uninterruptible sleeps by kernel stack, every second\n\n"
	"Overhead: one or two microseconds for each switch of a traced thread, and a few more the first time "
	"that a stack is seen.";

int main(int argc, char **argv)
{
	struct blocked_options options;
	blocked_parse(OFFCPUTIME, doc, argc, argv, &options);
	return blocked_run(&options);
}
