/* What a virtual machine knows of its threads: their whole names, and who holds the locks they
 * want. */
#include <string.h>

#include "base/clock.h"
#include "collectors/record/translate/translation.h"

/* The drain counts its holds from 1. */
#define FIRST_HOLD (UINT32_C(1) << 31)

const char *translation_whole_name(struct translator *translator,
				   const struct record_thread *thread, char *name, size_t size)
{
	char start[RECORD_COMM_SIZE] = "";
	memcpy(start, thread->identity.comm, sizeof(start) - 1);
	const struct address_space *space =
		map_get_pointer(&translator->spaces, thread->identity.pid);
	struct machine *machine = space && strlen(start) == sizeof(start) - 1
					  ? code_modules_machine(translator->code, space)
					  : NULL;
	return machine && machine->operations->find_thread_name &&
			       machine->operations->find_thread_name(
				       machine->state, thread->inner_tid, start, name, size)
		       ? name
		       : "";
}

struct lock_search {
	struct translator *translator;
	uint32_t pid;
	struct map by_inner_tid;
};

/* The wait is stamped with the time of reading, which is later than the events so far. */
static void write_lock_wait(void *context, uint32_t waiter_tid, uint32_t holder_tid)
{
	struct lock_search *search = context;
	struct translator *translator = search->translator;
	if (!search->by_inner_tid.count)
		map_foreach (entry, &translator->threads.by_key) {
			struct known_thread *thread = entry->pointer;
			if (thread->record.pid == search->pid)
				map_slot(&search->by_inner_tid, thread->inner_tid)->pointer =
					thread;
		}
	const struct known_thread *waiter = map_get_pointer(&search->by_inner_tid, waiter_tid),
				  *holder = map_get_pointer(&search->by_inner_tid, holder_tid);
	if (!waiter || !holder)
		return;
	uint32_t hold = FIRST_HOLD | translator->machine_holds++;
	catalog_write(
		translator->setup.catalog,
		&(struct capture_record){ .type = CAPTURE_HOLDER,
					  .holder = { hold, search->pid, holder->record.tid } });
	catalog_write(translator->setup.catalog,
		      &(struct capture_record){
			      CAPTURE_HELD_WAIT, monotonic_ns(),
			      .held_wait = { .thread = waiter->record.id, .hold = hold } });
}

void translate_lock_waits(struct translator *translator)
{
	map_foreach (entry, &translator->spaces) {
		struct machine *machine = code_modules_machine(translator->code, entry->pointer);
		struct lock_search search = { translator, .pid = entry->key };
		if (machine && machine->operations->find_lock_waits)
			machine->operations->find_lock_waits(machine->state, write_lock_wait,
							     &search);
		map_deinit(&search.by_inner_tid);
	}
}
