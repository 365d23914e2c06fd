#include "collectors/record/translate/runtime_frames.h"

#include <string.h>

#include "base/intern.h"
#include "bpf/record/record.h"

enum {
	LINE_BITS = 20
};

/* All the code of a language is one file, in which a function's address is a hash of its names. */
uint32_t runtime_frame_id(struct catalog *catalog, const struct interpreter_runtime *runtime,
			  struct source_frame frame)
{
	uint32_t file = catalog_file(catalog, &(struct capture_file){ .kind = CAPTURE_FILE_JIT,
								      .path = runtime->name,
								      .runtime = runtime->name });
	uint64_t function = record_mix(hash_bytes(frame.name, strlen(frame.name)) * 3,
				       hash_bytes(frame.file, strlen(frame.file)))
			    << LINE_BITS;
	bool is_new;
	uint32_t id = catalog_frame(
		catalog, (struct capture_frame){ 0, file, function + frame.line, function },
		&is_new);
	if (is_new)
		catalog_write(catalog,
			      &(struct capture_record){ .type = CAPTURE_SAVED_NAME,
							.saved_name = { id, frame.name, 0,
									frame.file, frame.line } });
	return id;
}
