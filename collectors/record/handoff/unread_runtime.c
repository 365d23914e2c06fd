#include "collectors/record/handoff/unread_runtime.h"

#include <stdatomic.h>
#include <string.h>

#include "base/intern.h"
#include "base/program.h"

enum {
	MOST_NOTES = 16
};

void unread_runtime_note(const char *version, const char *trouble)
{
	static _Atomic uint64_t noted[MOST_NOTES];
	uint64_t hash = (hash_bytes(version, strlen(version)) +
			 hash_bytes(trouble, strlen(trouble))) |
			1,
		 other = 0;
	for (size_t i = 0; i < MOST_NOTES && other != hash; i++) {
		other = 0;
		if (atomic_compare_exchange_strong(&noted[i], &other, hash)) {
			program_note("%s %s, so it gets only native frames", version, trouble);
			return;
		}
	}
}
