#include "report/views.h"

const struct view_info view_infos[VIEW_COUNT] = {
	[VIEW_CHAIN] = { "Wake chains",
			 "Width is time spent waiting. Read down: a thread, where it slept, who woke "
			 "it, what that thread was doing meanwhile, and so on to the cause.",
			 "of waiting, added up over all threads", "off_cpu", BOX_SLEEP },
	[VIEW_WAKE] = { "Direct wakers",
			"Width is time spent waiting. Read down: a thread, where it slept, and who "
			"woke it.",
			"of waiting, added up over all threads", "off_cpu", BOX_SLEEP },
	[VIEW_OFFCPU] = { "Off CPU",
			  "Width is time off the CPU. Read down: a thread, and where it slept or was "
			  "preempted.",
			  "of waiting, added up over all threads", "off_cpu", BOX_SLEEP },
	[VIEW_RUNQ] = { "CPU queue",
			"Width is time spent ready to run, but waiting for a CPU. Read down: a "
			"thread, and where it had stopped.",
			"of waiting for a CPU, added up over all threads", "run_queue",
			BOX_QUEUED },
	[VIEW_CPU] = { "On CPU",
		       "Width is time on a CPU. Read down: a thread, and its stack where the trace "
		       "has samples.",
		       "on a CPU, added up over all threads", "cpu", BOX_RUNNING },
	[VIEW_WALL] = { "Wall time",
			"Width is each thread's whole traced life: its time on a CPU, and its waits "
			"with their wake chains.",
			"of the threads' lives, added up", "wall", BOX_SLEEP },
	[VIEW_REQUEST] = { "Requests",
			   "Width is the latency of requests. Read down: the thread that replied, [queued] "
			   "while a request was unread, what that thread was doing, and so on to the cause.",
			   "of latency, added up over requests", "request", BOX_SLEEP },
};
