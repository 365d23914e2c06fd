/*
 * stack_shapes SHAPE [ARGUMENT...]
 *
 * Sleeps under a stack of a known shape. Where two stacks could be confused, the thread's name
 * tells which is the true one.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline)) static
#else
#define FRAME __attribute__((noipa)) static
#endif
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* A second build renames this, and has the same code at the same addresses. */
#ifndef EDITION
#define EDITION one
#endif
#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

enum {
	NAPS = 10,
	ROOM_SIZE = 64 << 10,
};

static char **arguments;
static void *locked_page;

FRAME void nap(void)
{
	for (int i = 0; i < NAPS; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
}

FRAME void *in_thread(void *unused)
{
	nap();
	return unused;
}

FRAME void threads(void)
{
	pthread_t started[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&started[i], NULL, in_thread, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(started[i], NULL);
}

FRAME void handler(int number)
{
	nap();
	if (number == SIGSEGV)
		mprotect(locked_page, 1, PROT_READ | PROT_WRITE);
}

static void handle(int number, int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

FRAME void signalled(void)
{
	handle(SIGUSR1, 0);
	raise(SIGUSR1);
}

FRAME void altstack(void)
{
	static char room[ROOM_SIZE];
	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	handle(SIGUSR1, SA_ONSTACK);
	raise(SIGUSR1);
}

/* The vdso faults as it stores the time. */
FRAME void in_vdso(void)
{
	locked_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle(SIGSEGV, 0);
	clock_gettime(CLOCK_MONOTONIC_COARSE, locked_page);
}

FRAME void with_alloca(size_t size)
{
	char *room = alloca(size);
	nap();
	KEEP(room);
}

FRAME void allocas(void)
{
	for (size_t size = 100; size < 100000; size *= 30)
		with_alloca(size);
}

FRAME void descend(long depth, size_t size)
{
	char *room = alloca(size);
	if (depth > 1)
		descend(depth - 1, size);
	else
		nap();
	KEEP(room);
}

/* Takes a count of frames, and their size. */
FRAME void deep(void)
{
	descend(strtol(arguments[0], NULL, 10), strtoul(arguments[1], NULL, 10));
}

FRAME void wide(void)
{
	char room[70000];
	KEEP(room);
	nap();
}

#ifdef __GLIBC__
FRAME void in_coroutine(void)
{
	nap();
}

FRAME void coroutine(void)
{
	ucontext_t context, back;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = malloc(ROOM_SIZE), .ss_size = ROOM_SIZE };
	context.uc_link = &back;
	makecontext(&context, in_coroutine, 0);
	swapcontext(&back, &context);
	free(context.uc_stack.ss_sp);
}
#endif

FRAME void vforked(void)
{
	// NOLINTBEGIN(*vfork*,*Vfork*): the parent's wait for this child is the point
	if (!vfork()) {
		nap();
		_exit(0);
	}
	// NOLINTEND(*vfork*,*Vfork*)
	wait(NULL);
}

FRAME void spawned(void)
{
	pid_t child;
	for (int i = 0; i < NAPS; i++)
		if (!posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, environ))
			wait(NULL);
}

FRAME void left(void)
{
	prctl(PR_SET_NAME, "left");
	nap();
}

FRAME void right(void)
{
	prctl(PR_SET_NAME, "right");
	nap();
}

FRAME void fork_in_the_road(void (*road)(void))
{
	road();
}

FRAME void twins(void)
{
	for (int i = 0; i < 6; i++)
		fork_in_the_road(i % 2 ? right : left);
}

FRAME void EDITION(void)
{
	prctl(PR_SET_NAME, NAME_OF(EDITION));
	nap();
	nap();
}

/* Takes the programs to run in turn, and prints where its stack and code are. */
FRAME void execs(void)
{
	printf("%p %p\n", __builtin_frame_address(0), (void *)EDITION);
	fflush(stdout);
	EDITION();
	if (!*arguments || !strcmp(*arguments, "./---"))
		return;
	/* The same length of arguments keeps the stack where it is. */
	execl(arguments[0], arguments[0], "execs", arguments[1], "./---", NULL);
	exit(1);
}

#ifndef STATIC
typedef void plugin_call(void (*)(void));

static void *open_plugin(const char *path, plugin_call **call)
{
	void *plugin = dlopen(path, RTLD_LAZY);
	if (!plugin)
		exit(1);
	*call = (plugin_call *)dlsym(plugin, "plugin_call");
	return plugin;
}

/* Takes libraries, and prints where each was. */
FRAME void plugins(void)
{
	for (; *arguments; arguments++) {
		plugin_call *call;
		void *plugin = open_plugin(*arguments, &call);
		printf("%p\n", (void *)call);
		call(nap);
		dlclose(plugin);
	}
}

/* A library's PLT stub faults as it reads its target. */
FRAME void in_plt(void)
{
	plugin_call *call;
	struct link_map *map;
	dlinfo(open_plugin(*arguments, &call), RTLD_DI_LINKMAP, &map);
	const ElfW(Dyn) *entry = map->l_ld;
	while (entry->d_tag != DT_PLTGOT)
		entry++;
	uintptr_t first_target = entry->d_un.d_ptr + 3 * sizeof(void *);
	locked_page = (void *)(first_target & -(uintptr_t)getpagesize());
	handle(SIGSEGV, 0);
	mprotect(locked_page, 1, PROT_NONE);
	call(NULL);
}
#endif

#define SHAPE(function)                                                                            \
	{                                                                                          \
#function, function                                                                \
	}

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(threads),   SHAPE(signalled), SHAPE(altstack), SHAPE(in_vdso),
	SHAPE(allocas),   SHAPE(deep),      SHAPE(wide),     SHAPE(vforked),
	SHAPE(spawned),   SHAPE(twins),     SHAPE(execs),
#ifdef __GLIBC__
	SHAPE(coroutine),
#endif
#ifndef STATIC
	SHAPE(plugins),   SHAPE(in_plt),
#endif
};

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	arguments = argv + 2;
	/* Several shapes that take no arguments may be joined by commas. */
	for (char *name; (name = strsep(&argv[1], ","));) {
		size_t i = 0;
		while (strcmp(name, shapes[i].name) != 0)
			if (++i == sizeof(shapes) / sizeof(shapes[0]))
				return 2;
		shapes[i].run();
	}
	return 0;
}
