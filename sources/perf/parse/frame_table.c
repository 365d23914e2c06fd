#include "sources/perf/parse/frame_table.h"

#include "sources/perf/worker_threads.h"

enum {
	FRAME_PARTS = 5,
};

/* A frame is stored as this struct, followed by the text of each of its parts. */
struct stored_frame {
	uint32_t sizes[FRAME_PARTS];
	uint32_t kernel_address;
};

#define PARTS_OF(frame)                                                                            \
	{                                                                                          \
		&(frame)->symbol, &(frame)->module, &(frame)->address, &(frame)->offset,           \
			&(frame)->source                                                           \
	}

void frame_table_init(struct frame_table *table, struct frame_detail detail)
{
	*table = (struct frame_table){ .detail = detail, .lock = BRIEF_LOCK };
}

void frame_table_deinit(struct frame_table *table)
{
	interner_deinit(&table->frames);
	pthread_mutex_destroy(&table->lock);
}

struct perf_frame frame_table_get(struct frame_table *table, uint32_t id)
{
	pthread_mutex_lock(&table->lock);
	const struct stored_frame *stored = interned_data(&table->frames, id);
	pthread_mutex_unlock(&table->lock);

	struct perf_frame frame = { .kernel_address = stored->kernel_address };
	struct slice *parts[] = PARTS_OF(&frame);
	const char *text = (const char *)(stored + 1);
	for (size_t i = 0; i < FRAME_PARTS; text += stored->sizes[i++])
		*parts[i] = (struct slice){ text, text + stored->sizes[i] };
	return frame;
}

uint32_t frame_table_add(struct frame_table *table, const struct perf_frame *frame,
			 struct buf *scratch)
{
	struct stored_frame stored = { .kernel_address = frame->kernel_address };
	const struct slice *parts[] = PARTS_OF(frame);
	for (size_t i = 0; i < FRAME_PARTS; i++)
		stored.sizes[i] = slice_size(*parts[i]);
	scratch->size = 0;
	buf_add(scratch, &stored, sizeof(stored));
	for (size_t i = 0; i < FRAME_PARTS; i++)
		buf_add(scratch, parts[i]->start, stored.sizes[i]);

	pthread_mutex_lock(&table->lock);
	uint32_t id = intern(&table->frames, scratch->data, scratch->size);
	pthread_mutex_unlock(&table->lock);
	return id;
}
