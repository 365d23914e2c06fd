#include "trace/waits/function_kinds.h"

#include "base/alloc.h"
#include "base/kernel_frames.h"
#include "base/names.h"
#include "base/text.h"
#include "trace/brief.h"

/* These lists are laid out by hand, because one name on each line would fill pages. */
/* clang-format off */
static const char *const wrappers[] = {
	/* The C and C++ libraries. */
	"__*", "_IO_*", "_dl_*", "pthread_*", "futex_*", "lll_*", "sem_*", "do_futex_wait*",
	"new_do_write", "syscall", "std::*", "read", "write", "pread*", "pwrite*", "readv", "writev",
	"fread", "fwrite", "fgets", "fflush", "getline", "getdelim", "open", "open64", "close",
	"fsync", "fdatasync", "flock", "fcntl*", "recv", "recvfrom", "recvmsg", "send", "sendto",
	"sendmsg", "accept", "accept4", "connect", "poll", "ppoll", "select", "pselect*",
	"epoll_wait", "epoll_pwait*", "sleep", "usleep", "nanosleep", "clock_nanosleep*", "wait",
	"wait3", "wait4", "waitpid", "waitid", "pause", "sigsuspend", "sigwait", "sigtimedwait",
	"fork", "vfork", "clone", "execve",
	/* Language runtimes. */
	"_Py*", "PyObject_*", "PyEval_*", "PyVectorcall_*", "PyRun_*", "Py_*", "PyThread_*",
	"uv__io_poll", "uv_cond_wait", "uv_sem_wait", "runtime.futex*", "runtime.note*", "syscall.*",
	"internal/runtime/syscall.*", "runtime/internal/syscall.*", "Unsafe_Park", "Parker::park",
	"Interpreter", "runtime.goexit", "*.gowrap",
	/* PostgreSQL. */
	"WaitEventSetWait*", "WaitLatch*", "PGSemaphoreLock", "pg_usleep", "pg_fsync*", "pg_fdatasync",
	"issue_xlog_fsync", "XLogWrite",
};

static const char *const standard_libraries[] = {
	"core::*", "alloc::*", "<std::*", "<core::*", "<alloc::*", "runtime.*", "sync.*", "time.Sleep",
	"internal/*", "*java.lang.", "*java.util.", "*jdk.internal.", "*java/lang/", "*java/util/",
	"net.*", "net/*", "os.*", "os/*", "io.*", "bufio.*", "fmt.*", "log.*", "time.*", "context.*",
	"crypto/*", "database/sql.*", "encoding/*", "gcWriteBarrier*",
};

static const char *const collectors[] = {
	FRAME_COLLECTING, "zend_gc_collect_cycles", "v8::internal::Heap::CollectGarbage",
	"runtime.gcBgMarkWorker", "runtime.gcAssistAlloc",
};

static const char *const kernel_entries[] = {
	"entry_SYSCALL*", "do_syscall_64", "asm_exc_*", "asm_sysvec_*", "asm_common_interrupt",
	"el0t_64_*", "ret_from_fork*", "kthread",
};
/* clang-format on */

bool function_matches(const char *pattern, const char *function)
{
	if (pattern[0] == '*')
		return strstr(function, pattern + 1);
	if (pattern[0] != function[0])
		return false;
	/* Perf prints a symbol with its version, as in "read@GLIBC_2.2.5". */
	return frame_matches(pattern, function) ||
	       (text_starts_with(function, pattern) && function[strlen(pattern)] == '@');
}

static bool matches_any(const char *const *patterns, size_t count, const char *function)
{
	for (size_t i = 0; i < count; i++)
		if (function_matches(patterns[i], function))
			return true;
	return false;
}

bool function_is_wrapper(const char *function)
{
	return matches_any(wrappers, ARRAY_SIZE(wrappers), function) || brief_is_plumbing(function);
}

bool function_is_standard(const char *function)
{
	return matches_any(standard_libraries, ARRAY_SIZE(standard_libraries), function);
}

bool function_collects_garbage(const char *function)
{
	return matches_any(collectors, ARRAY_SIZE(collectors), function);
}

const char *function_system_call(const char *function)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						"__do_sys_",  "__se_sys_",    "ksys_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i]))
			return function + strlen(prefixes[i]);
	return NULL;
}

bool function_handles_page_fault(const char *function)
{
	return strstr(function, "exc_page_fault") || frame_matches("do_mem_abort", function);
}

bool function_enters_kernel(const char *function)
{
	return matches_any(kernel_entries, ARRAY_SIZE(kernel_entries), function) ||
	       function_system_call(function);
}

const char *function_public_name(const char *function)
{
	if (function[0] != '_')
		return function;
	static const char *const prefixes[] = { "GI_", "libc_", "new_" };
	function += strspn(function, "_");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i])) {
			function += strlen(prefixes[i]);
			function += strspn(function, "_");
		}
	return function;
}
