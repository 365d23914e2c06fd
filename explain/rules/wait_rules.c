#include "explain/rules/wait_rules.h"

#include "base/alloc.h"
#include "explain/rules/function_kinds.h"

/* Within one scope, put a rule above those that say less: the first that fits a stack wins. */
static const struct wait_rule wait_rules[] = {
	/* PostgreSQL. */
	{ IN_USER_CODE, "XactLockTableWait", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ IN_USER_CODE, "heap_update", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ IN_USER_CODE, "heap_delete", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ IN_USER_CODE, "heap_lock_tuple", WAIT_LOCK, "a row lock", "ProcSleep" },
	{ IN_USER_CODE, "LockRelationOid", WAIT_LOCK, "a table lock", "ProcSleep" },
	{ IN_USER_CODE, "ProcSleep", WAIT_LOCK, "a database lock", NULL },
	{ IN_USER_CODE, "LWLockAcquire*", WAIT_LOCK, "a lightweight lock", NULL },
	{ IN_USER_CODE, "secure_read", WAIT_FOR_WORK, "a request", "PostgresMain" },
	/* Language runtimes. */
	{ IN_USER_CODE, "take_gil", WAIT_LOCK, "Python's interpreter lock", NULL },
	{ IN_USER_CODE, "PyEval_RestoreThread", WAIT_LOCK, "Python's interpreter lock", NULL },
	{ IN_USER_CODE, "*ThreadPoolExecutor.getTask", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "*ThreadPoolExecutor::getTask", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "*ForkJoinPool.awaitWork", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "*ReentrantLock", WAIT_LOCK, "a lock", NULL },
	{ IN_USER_CODE, "ObjectMonitor::enter*", WAIT_LOCK, "a Java monitor", NULL },
	{ IN_USER_CODE, "runtime.stopm", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "runtime.stoplockedm", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "runtime.sysmon", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "runtime.templateThread", WAIT_FOR_WORK, "work", NULL },
	{ IN_USER_CODE, "*utex::lock_contended", WAIT_LOCK, "a mutex", NULL },
	{ IN_USER_CODE, "*RawMutex::lock_slow", WAIT_LOCK, "a mutex", NULL },
	/* The C library. */
	{ IN_USER_CODE, "*pthread_mutex_lock", WAIT_LOCK, "a mutex", NULL },
	{ IN_USER_CODE, "*pthread_mutex_timedlock", WAIT_LOCK, "a mutex", NULL },
	{ IN_USER_CODE, "*pthread_mutex_clocklock", WAIT_LOCK, "a mutex", NULL },
	{ IN_USER_CODE, "*pthread_rwlock_", WAIT_LOCK, "a read-write lock", NULL },
	{ IN_USER_CODE, "*lll_lock_wait", WAIT_LOCK, "a mutex", NULL },
	{ IN_USER_CODE, "*pthread_join", WAIT_JOIN, "a thread to end", NULL },
	{ IN_USER_CODE, "*pthread_clockjoin", WAIT_JOIN, "a thread to end", NULL },
	{ IN_USER_CODE, "std::thread::join", WAIT_JOIN, "a thread to end", NULL },
	{ IN_USER_CODE, "*pthread_barrier_wait", WAIT_OTHER, "a barrier", NULL },
	{ IN_USER_CODE, "*pthread_cond_", WAIT_CONDITION, "a condition variable", NULL },

	/* The kernel. */
	{ IN_KERNEL, "io_schedule*", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "jbd2_log_wait_commit", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "balance_dirty_pages*", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "submit_bio_wait", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "vfs_fsync*", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "do_fsync", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "*_sys_fsync", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "*_sys_fdatasync", WAIT_DISK, "the disk", NULL },
	{ IN_KERNEL, "__mutex_lock*", WAIT_LOCK, "a kernel lock", NULL },
	{ IN_KERNEL, "rwsem_down_*", WAIT_LOCK, "a kernel lock", NULL },
	{ IN_KERNEL, "futex_lock_pi", WAIT_LOCK, "a mutex", NULL },
	{ IN_KERNEL, "*_sys_flock", WAIT_LOCK, "a file lock", NULL },
	{ IN_KERNEL, "fcntl_setlk*", WAIT_LOCK, "a file lock", NULL },
	{ IN_KERNEL, "do_semtimedop", WAIT_CONDITION, "a semaphore", NULL },
	{ IN_KERNEL, "futex_wait*", WAIT_CONDITION, "a futex", NULL },
	{ IN_KERNEL, "*_sys_futex", WAIT_CONDITION, "a futex", NULL },
	{ IN_KERNEL, "*pipe_read", WAIT_PIPE_READ, "data from a pipe", NULL },
	{ IN_KERNEL, "*pipe_write", WAIT_PIPE_WRITE, "room in a pipe", NULL },
	{ IN_KERNEL, "*_sys_accept", WAIT_ACCEPT, "a connection", NULL },
	{ IN_KERNEL, "inet_csk_accept", WAIT_ACCEPT, "a connection", NULL },
	{ IN_KERNEL, "unix_accept", WAIT_ACCEPT, "a connection", NULL },
	{ IN_KERNEL, "*_sys_connect", WAIT_OTHER, "a connection to be accepted", NULL },
	{ IN_KERNEL, "sk_stream_wait_memory", WAIT_OTHER, "room in a socket", NULL },
	{ IN_KERNEL, "sock_alloc_send_pskb", WAIT_OTHER, "room in a socket", NULL },
	{ IN_KERNEL, "sk_wait_data", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ IN_KERNEL, "unix_stream_read_generic", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ IN_KERNEL, "__skb_wait_for_more_packets", WAIT_SOCKET_READ, "data from a socket", NULL },
	{ IN_KERNEL, "n_tty_read", WAIT_FOR_WORK, "the terminal", NULL },
	{ IN_KERNEL, "inotify_read", WAIT_FOR_WORK, "a file to change", NULL },
	{ IN_KERNEL, "eventfd_read", WAIT_CONDITION, "an event", NULL },
	{ IN_KERNEL, "timerfd_read*", WAIT_NAP, "a timer", NULL },
	{ IN_KERNEL, "ep_poll", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "do_epoll_wait", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "do_select", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "do_sys_poll", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "io_cqring_wait", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "*_sys_epoll_", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "*_sys_poll", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "*_sys_ppoll", WAIT_POLL, "an event", NULL },
	{ IN_KERNEL, "*nanosleep", WAIT_NAP, "a timer", NULL },
	{ IN_KERNEL, "do_wait", WAIT_CHILD, "a child process", NULL },
	{ IN_KERNEL, "*_sys_vfork", WAIT_CHILD, "a child process to start", NULL },
	{ IN_KERNEL, "wait_for_vfork_done", WAIT_CHILD, "a child process to start", NULL },
	{ IN_KERNEL, "*sigsuspend", WAIT_SIGNAL, "a signal", NULL },
	{ IN_KERNEL, "*sigtimedwait", WAIT_SIGNAL, "a signal", NULL },
	{ IN_KERNEL, "*_sys_pause", WAIT_SIGNAL, "a signal", NULL },
	{ IN_KERNEL, "signalfd_read*", WAIT_SIGNAL, "a signal", NULL },
	{ IN_KERNEL, "do_signal_stop", WAIT_OTHER, "a signal to continue", NULL },
	{ IN_KERNEL, "ptrace_stop", WAIT_OTHER, "a debugger", NULL },

	/* The main loops of PostgreSQL's background processes. */
	{ AS_CALLER, "PostmasterMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "ServerLoop", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "CheckpointerMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "CheckpointWriteDelay", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "BackgroundWriterMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "WalWriterMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "AutoVacLauncherMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "ApplyLauncherMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "PgArchiverMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "pgarch_MainLoop", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "SysLoggerMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "PgstatCollectorMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "WalSummarizerMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "IoWorkerMain", WAIT_FOR_WORK, "work", NULL },
	{ AS_CALLER, "StartAutoVacLauncher", WAIT_FOR_WORK, "work", NULL },
};

const struct wait_rule *wait_rule_find(enum wait_rule_scope scope, const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(wait_rules); i++)
		if (wait_rules[i].scope == scope &&
		    function_matches(wait_rules[i].function, function))
			return &wait_rules[i];
	return NULL;
}
