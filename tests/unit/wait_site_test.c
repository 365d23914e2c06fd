/* What the rules make of single stacks. */
#include "trace/waits/wait_site.h"

#include "base/alloc.h"
#include "explain/render/phrases.h"
#include "tests/unit/history.h"
#include "tests/unit/story.h"
#include "tests/unit/test.h"

TEST(the_most_specific_rule_of_the_last_scope_names_a_wait)
{
	static const struct {
		const char *stack, *label, *path;
	} cases[] = {
		{ "main;save;write|__x64_sys_write;pipe_write", "room in a pipe",
		  "write under save" },
		{ "run;pay;___pthread_mutex_lock" FUTEX, "a mutex",
		  "pthread_mutex_lock under pay (from run)" },
		{ "pay;pthread_mutex_lock|exc_page_fault;io_schedule", "the disk",
		  "a page fault under pay" },
		{ "Exec;heap_update;LockTuple;ProcSleep;WaitLatch" EPOLL, "a row lock",
		  "LockTuple under heap_update (from Exec)" },
		{ "Exec;heap_update;LockRelationForExtension;ProcSleep;WaitLatch" EPOLL,
		  "a table's extension lock",
		  "LockRelationForExtension under heap_update (from Exec)" },
		{ "Exec;heap_update;ProcSleep;WaitLatch" EPOLL, "a database lock",
		  "ProcSleep under heap_update (from Exec)" },
		{ "Exec;heap_update;LWLockAcquire" FUTEX, "a lightweight lock",
		  "LWLockAcquire under heap_update (from Exec)" },
		{ "WalWriterMain;WaitLatch" EPOLL, "work", "epoll_wait under WalWriterMain" },
		{ "WalWriterMain;Flush;WaitLatch" EPOLL, "an event",
		  "epoll_wait under Flush (from WalWriterMain)" },
		{ "WalWriterMain;fsync|__x64_sys_fsync", "the disk", "fsync under WalWriterMain" },
		{ "main;pthread_join@@GLIBC_2.34", "a thread to end",
		  "pthread_join@@GLIBC_2.34 under main" },
		{ "pay;pthread_mutex_lock;futex_wait|[kernel]", "a mutex",
		  "pthread_mutex_lock under pay" },
		{ "rest;clock_nanosleep|[kernel]", "a timer", "clock_nanosleep under rest" },
		{ "main;mystery", "", "mystery under main" },
		{ "", "", "" },
	};
	CLEANUP(story_deinit) struct story story = story_begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t stack = history_stack(story.events, cases[i].stack);
		struct wait_site site =
			wait_site_of_stack(&events_trace(story.events)->stacks, stack);
		CLEANUP(buf_deinit) struct buf path = { 0 };
		phrase_add_call_path(&path, &site.path);
		EXPECT_TEXT(site.label ?: "", cases[i].label);
		EXPECT_TEXT(buf_string(&path), cases[i].path);
	}
}

TEST(a_sample_is_placed_in_a_function_a_system_call_or_a_file)
{
	static const char *const cases[][2] = {
		{ "main;deflate", "deflate" },
		{ "main;read|__x64_sys_read;copy_page", "the kernel (read)" },
		{ "main;memset|exc_page_fault;clear_page", "the kernel (a page fault)" },
		{ "main;[libz.so.1+0x40]", "unnamed code of libz.so.1" },
		{ "main;[vdso]", "unnamed code of vdso" },
		{ "main;[unknown]", "unnamed code" },
	};
	CLEANUP(story_deinit) struct story story = story_begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t stack = history_stack(story.events, cases[i][0]);
		struct sample_site site =
			sample_site_of_stack(&events_trace(story.events)->stacks, stack);
		CLEANUP(buf_deinit) struct buf text = { 0 };
		site.own = NULL;
		phrase_add_sample_site(&text, &site);
		EXPECT_TEXT(buf_string(&text), cases[i][1]);
	}
}

TEST(a_goroutine_is_gos_own_if_it_has_no_frame_outside_the_runtime)
{
	static const struct {
		const char *stack;
		bool is_gos_own;
	} cases[] = {
		{ "runtime.goexit;runtime.tidy.func1;runtime.chanrecv;runtime.gopark", true },
		{ "runtime.goexit;main.tidy.func1;runtime.chanrecv;runtime.gopark", false },
		{ "runtime.goexit;runtime.runfinq;main.close;runtime.chanrecv;runtime.gopark",
		  false },
		{ "runtime.chanrecv;runtime.gopark", false },
	};
	CLEANUP(story_deinit) struct story story = story_begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t stack = history_stack(story.events, cases[i].stack);
		struct wait_site site =
			wait_site_of_stack(&events_trace(story.events)->stacks, stack);
		EXPECT_NUMBER(site.in_runtime_thread, cases[i].is_gos_own);
	}
}
