#include "explain/rules/wait_rules.h"

#include "base/alloc.h"
#include "base/kernel_frames.h"
#include "base/text.h"
#include "collapse/brief.h"

static const struct known_wait user_waits[] = {
	/* PostgreSQL. */
	{ "XactLockTableWait", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ "heap_update", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ "heap_delete", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ "heap_lock_tuple", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ "LockRelationOid", WAIT_LOCK, "a table lock", "ProcSleep" },
	{ "ProcSleep", WAIT_LOCK, "a database lock", NULL },
	{ "LWLockAcquire*", WAIT_LOCK, "a lightweight lock", NULL },
	{ "secure_read", WAIT_FOR_WORK, "a request", "PostgresMain" },
	/* Runtimes. */
	{ "take_gil", WAIT_LOCK, "Python's interpreter lock", NULL },
	{ "PyEval_RestoreThread", WAIT_LOCK, "Python's interpreter lock", NULL },
	{ "*ThreadPoolExecutor.getTask", WAIT_FOR_WORK, "work", NULL },
	{ "*ThreadPoolExecutor::getTask", WAIT_FOR_WORK, "work", NULL },
	{ "*ForkJoinPool.awaitWork", WAIT_FOR_WORK, "work", NULL },
	{ "*ReentrantLock", WAIT_LOCK, "a lock", NULL },
	{ "ObjectMonitor::enter*", WAIT_LOCK, "a Java monitor", NULL },
	{ "runtime.stopm", WAIT_FOR_WORK, "work", NULL },
	{ "runtime.stoplockedm", WAIT_FOR_WORK, "work", NULL },
	{ "runtime.sysmon", WAIT_FOR_WORK, "work", NULL },
	{ "runtime.templateThread", WAIT_FOR_WORK, "work", NULL },
	{ "*utex::lock_contended", WAIT_LOCK, "a mutex", NULL },
	{ "*RawMutex::lock_slow", WAIT_LOCK, "a mutex", NULL },
	/* The C library. */
	{ "*pthread_mutex_lock", WAIT_LOCK, "a mutex", NULL },
	{ "*pthread_mutex_timedlock", WAIT_LOCK, "a mutex", NULL },
	{ "*pthread_mutex_clocklock", WAIT_LOCK, "a mutex", NULL },
	{ "*pthread_rwlock_", WAIT_LOCK, "a read-write lock", NULL },
	{ "*lll_lock_wait", WAIT_LOCK, "a mutex", NULL },
	{ "*pthread_join", WAIT_JOIN, "a thread to end", NULL },
	{ "*pthread_clockjoin", WAIT_JOIN, "a thread to end", NULL },
	{ "std::thread::join", WAIT_JOIN, "a thread to end", NULL },
	{ "*pthread_barrier_wait", WAIT_OTHER, "a barrier", NULL },
	{ "*pthread_cond_", WAIT_CONDITION, "a condition variable", NULL },
};

static const struct known_wait kernel_waits[] = {
	{ "io_schedule*", WAIT_DISK, "the disk", NULL },
	{ "jbd2_log_wait_commit", WAIT_DISK, "the disk", NULL },
	{ "balance_dirty_pages*", WAIT_DISK, "the disk", NULL },
	{ "submit_bio_wait", WAIT_DISK, "the disk", NULL },
	{ "vfs_fsync*", WAIT_DISK, "the disk", NULL },
	{ "do_fsync", WAIT_DISK, "the disk", NULL },
	{ "*_sys_fsync", WAIT_DISK, "the disk", NULL },
	{ "*_sys_fdatasync", WAIT_DISK, "the disk", NULL },
	{ "__mutex_lock*", WAIT_LOCK, "a kernel lock", NULL },
	{ "rwsem_down_*", WAIT_LOCK, "a kernel lock", NULL },
	{ "futex_lock_pi", WAIT_LOCK, "a mutex", NULL },
	{ "*_sys_flock", WAIT_LOCK, "a file lock", NULL },
	{ "fcntl_setlk*", WAIT_LOCK, "a file lock", NULL },
	{ "do_semtimedop", WAIT_CONDITION, "a semaphore", NULL },
	{ "futex_wait*", WAIT_CONDITION, "a futex", NULL },
	{ "*_sys_futex", WAIT_CONDITION, "a futex", NULL },
	{ "*pipe_read", WAIT_PIPE_READ, "data from a pipe", NULL },
	{ "*pipe_write", WAIT_PIPE_WRITE, "room in a pipe", NULL },
	{ "*_sys_accept", WAIT_ACCEPT, "a connection", NULL },
	{ "inet_csk_accept", WAIT_ACCEPT, "a connection", NULL },
	{ "unix_accept", WAIT_ACCEPT, "a connection", NULL },
	{ "*_sys_connect", WAIT_OTHER, "a connection to be accepted", NULL },
	{ "sk_stream_wait_memory", WAIT_OTHER, "room in a socket", NULL },
	{ "sock_alloc_send_pskb", WAIT_OTHER, "room in a socket", NULL },
	{ "sk_wait_data", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ "unix_stream_read_generic", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ "__skb_wait_for_more_packets", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ "n_tty_read", WAIT_FOR_WORK, "the terminal", NULL },
	{ "inotify_read", WAIT_FOR_WORK, "a file to change", NULL },
	{ "eventfd_read", WAIT_CONDITION, "an event", NULL },
	{ "timerfd_read*", WAIT_NAP, "a timer", NULL },
	{ "ep_poll", WAIT_POLL, "an event", NULL },
	{ "do_epoll_wait", WAIT_POLL, "an event", NULL },
	{ "do_select", WAIT_POLL, "an event", NULL },
	{ "do_sys_poll", WAIT_POLL, "an event", NULL },
	{ "io_cqring_wait", WAIT_POLL, "an event", NULL },
	{ "*_sys_epoll_", WAIT_POLL, "an event", NULL },
	{ "*_sys_poll", WAIT_POLL, "an event", NULL },
	{ "*_sys_ppoll", WAIT_POLL, "an event", NULL },
	{ "*nanosleep", WAIT_NAP, "a timer", NULL },
	{ "do_wait", WAIT_CHILD, "a child process", NULL },
	{ "*_sys_vfork", WAIT_CHILD, "a child process to start", NULL },
	{ "wait_for_vfork_done", WAIT_CHILD, "a child process to start", NULL },
	{ "*sigsuspend", WAIT_SIGNAL, "a signal", NULL },
	{ "*sigtimedwait", WAIT_SIGNAL, "a signal", NULL },
	{ "*_sys_pause", WAIT_SIGNAL, "a signal", NULL },
	{ "signalfd_read*", WAIT_SIGNAL, "a signal", NULL },
	{ "do_signal_stop", WAIT_OTHER, "a signal to continue", NULL },
	{ "ptrace_stop", WAIT_OTHER, "a debugger", NULL },
};

/* Laid out by hand, as a word a line would fill pages. */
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
	/* Runtimes. */
	"_Py*", "PyObject_*", "PyEval_*", "PyVectorcall_*", "PyRun_*", "Py_*", "PyThread_*",
	"uv__io_poll", "uv_cond_wait", "uv_sem_wait", "runtime.futex*", "runtime.note*", "syscall.*",
	"internal/runtime/syscall.*", "runtime/internal/syscall.*", "Unsafe_Park", "Parker::park",
	"Interpreter",
	/* PostgreSQL. */
	"WaitEventSetWait*", "WaitLatch*", "PGSemaphoreLock", "pg_usleep", "pg_fsync*", "pg_fdatasync",
	"issue_xlog_fsync", "XLogWrite",
};

static const char *const main_loops[] = {
	"PostmasterMain", "ServerLoop", "CheckpointerMain", "CheckpointWriteDelay",
	"BackgroundWriterMain", "WalWriterMain", "AutoVacLauncherMain", "ApplyLauncherMain",
	"PgArchiverMain", "pgarch_MainLoop", "SysLoggerMain", "PgstatCollectorMain",
	"WalSummarizerMain", "IoWorkerMain", "StartAutoVacLauncher",
};

static const char *const kernel_entries[] = {
	"entry_SYSCALL*", "do_syscall_64", "asm_exc_*", "asm_sysvec_*", "asm_common_interrupt",
	"el0t_64_*", "ret_from_fork*", "kthread",
};
/* clang-format on */

static bool matches(const char *pattern, const char *function)
{
	if (pattern[0] == '*')
		return strstr(function, pattern + 1);
	if (pattern[0] != function[0])
		return false;
	/* Perf prints a symbol's version. */
	return frame_matches(pattern, function) ||
	       (text_starts_with(function, pattern) && function[strlen(pattern)] == '@');
}

static bool matches_any(const char *const *patterns, size_t count, const char *function)
{
	for (size_t i = 0; i < count; i++)
		if (matches(patterns[i], function))
			return true;
	return false;
}

static const struct known_wait *find_wait(const struct known_wait *waits, size_t count,
					  const char *function)
{
	for (size_t i = 0; i < count; i++)
		if (matches(waits[i].frame, function))
			return &waits[i];
	return NULL;
}

const struct known_wait *known_user_wait(const char *function)
{
	return find_wait(user_waits, ARRAY_SIZE(user_waits), function);
}

const struct known_wait *known_kernel_wait(const char *function)
{
	return find_wait(kernel_waits, ARRAY_SIZE(kernel_waits), function);
}

bool known_wrapper(const char *function)
{
	return matches_any(wrappers, ARRAY_SIZE(wrappers), function) || brief_is_plumbing(function);
}

bool known_main_loop(const char *function)
{
	return matches_any(main_loops, ARRAY_SIZE(main_loops), function);
}

const char *known_system_call(const char *function)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						"__do_sys_",  "__se_sys_",    "ksys_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i]))
			return function + strlen(prefixes[i]);
	return NULL;
}

bool known_kernel_entry(const char *function)
{
	return matches_any(kernel_entries, ARRAY_SIZE(kernel_entries), function) ||
	       known_system_call(function);
}
