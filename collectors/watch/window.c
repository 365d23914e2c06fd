#include "collectors/watch/window.h"

enum {
	MOST_WINDOW_BYTES = 96 << 20
};

static void take_info(void *context, struct capture_record *record)
{
	if (record->type == CAPTURE_INFO)
		((struct window *)context)->info = kept_record_create(record);
}

static struct chunk *take_first(struct window *window)
{
	struct chunk *chunk = window->first;
	window->first = chunk->next;
	window->bytes -= chunk->contents.size;
	return chunk;
}

bool window_add(struct window *window, struct chunk *chunk, uint64_t keep_ns)
{
	if (!window->info)
		chunk_read(chunk, take_info, window);
	*(window->first ? &window->last->next : &window->first) = chunk;
	window->last = chunk;
	window->bytes += chunk->contents.size;

	bool fits = true;
	while (window->first != chunk) {
		bool is_needed = chunk->end_ns - window->first->end_ns < keep_ns;
		if (is_needed && window->bytes <= MOST_WINDOW_BYTES)
			break;
		fits &= !is_needed;
		struct chunk *old = take_first(window);
		backdrop_add(&window->backdrop, old);
		chunk_destroy(old);
	}
	return fits;
}

void window_deinit(struct window *window)
{
	while (window->first)
		chunk_destroy(take_first(window));
	backdrop_deinit(&window->backdrop);
	free(window->info);
}
