#include "collectors/record/translate/catalog.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/intern.h"

enum {
	LARGEST_TABLE_SIZE = 16 << 20,
	SIZE_OF_AN_ID = 32
};

struct id_table {
	struct interner keys;
	uint32_t forgotten;
};

struct catalog {
	struct record_sink sink;
	atomic_bool failed;
	struct error failure;
	struct id_table strings, files, frames, stacks, objects;
	uint32_t jit_files;
	struct buf key;
};

struct catalog *catalog_create(struct record_sink sink)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));
	catalog->sink = sink;
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	interner_deinit(&catalog->strings.keys);
	interner_deinit(&catalog->files.keys);
	interner_deinit(&catalog->frames.keys);
	interner_deinit(&catalog->stacks.keys);
	interner_deinit(&catalog->objects.keys);
	buf_deinit(&catalog->key);
	free(catalog);
}

void catalog_write(struct catalog *catalog, const struct capture_record *record)
{
	if (!catalog->failed &&
	    catalog->sink.write(catalog->sink.context, record, &catalog->failure) < 0)
		catalog->failed = true;
}

const struct error *catalog_failure(const struct catalog *catalog)
{
	return catalog->failed ? &catalog->failure : NULL;
}

void catalog_tell(struct catalog *catalog, enum sink_news news, uint32_t thread)
{
	if (catalog->sink.tell)
		catalog->sink.tell(catalog->sink.context, news, thread);
}

static void forget(struct id_table *table)
{
	table->forgotten += interner_count(&table->keys) - 1;
	interner_deinit(&table->keys);
}

bool catalog_renew_if_wished(struct catalog *catalog)
{
	if (!catalog->sink.wishes || !atomic_exchange(&catalog->sink.wishes->renewal, false))
		return false;
	struct id_table *tables[] = { &catalog->strings, &catalog->files, &catalog->frames,
				      &catalog->stacks, &catalog->objects };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		forget(tables[i]);
	return true;
}

/* Sets *id for a key that is not empty, and returns whether it is new. */
static bool assign(struct id_table *table, const void *key, size_t size, uint32_t *id)
{
	uint32_t next = interner_count(&table->keys);
	if (table->keys.stored_size + (size_t)next * SIZE_OF_AN_ID > LARGEST_TABLE_SIZE) {
		forget(table);
		next = 1;
	}
	uint32_t index = intern(&table->keys, key, size);
	*id = table->forgotten + index;
	return index == next;
}

/* Does the same for a key that is made of a tag and a body. */
static bool assign_tagged(struct catalog *catalog, struct id_table *table, uint32_t tag,
			  const void *body, size_t size, uint32_t *id)
{
	catalog->key.size = 0;
	buf_add(&catalog->key, &tag, sizeof(tag));
	buf_add(&catalog->key, body, size);
	return assign(table, catalog->key.data, catalog->key.size, id);
}

uint32_t catalog_string(struct catalog *catalog, const char *text)
{
	struct capture_record record = { .type = CAPTURE_STRING, .string.text = text };
	if (*text && assign(&catalog->strings, text, strlen(text), &record.string.id))
		catalog_write(catalog, &record);
	return record.string.id;
}

uint32_t catalog_file(struct catalog *catalog, const struct capture_file *file)
{
	/* Generated code is never the same file twice, even if its pid has been reused. */
	uint32_t run = file->kind == CAPTURE_FILE_JIT && file->pid ? ++catalog->jit_files : 0;
	uint64_t identity[] = { file->kind, file->size, file->mtime_ns,
				hash_bytes(file->path, strlen(file->path)),
				hash_bytes(file->build_id, file->build_id_size) };
	struct capture_record record = { .type = CAPTURE_FILE, .file = *file };
	if (assign_tagged(catalog, &catalog->files, run, identity, sizeof(identity),
			  &record.file.id))
		catalog_write(catalog, &record);
	return record.file.id;
}

uint32_t catalog_frame(struct catalog *catalog, struct capture_frame frame, bool *is_new)
{
	uint64_t key[] = { frame.file, frame.address };
	*is_new = assign(&catalog->frames, key, sizeof(key), &frame.id);
	if (*is_new)
		catalog_write(catalog,
			      &(struct capture_record){ .type = CAPTURE_FRAME, .frame = frame });
	return frame.id;
}

uint32_t catalog_stack(struct catalog *catalog, const uint32_t *frames, uint32_t count,
		       bool truncated)
{
	struct capture_record record = { .type = CAPTURE_STACK,
					 .stack = { 0, truncated, count, frames } };
	if ((count || truncated) && assign_tagged(catalog, &catalog->stacks, truncated, frames,
						  count * sizeof(*frames), &record.stack.id))
		catalog_write(catalog, &record);
	return record.stack.id;
}

uint32_t catalog_object(struct catalog *catalog, enum capture_object_kind kind, const char *name)
{
	struct capture_record record = { .type = CAPTURE_OBJECT, .object = { 0, kind, name } };
	if (assign_tagged(catalog, &catalog->objects, kind, name, strlen(name), &record.object.id))
		catalog_write(catalog, &record);
	return record.object.id;
}

void catalog_save_name(struct catalog *catalog, uint32_t frame, const char *name, uint64_t offset)
{
	struct capture_saved_name saved = { frame, name, .offset = offset };
	catalog_write(catalog, &(struct capture_record){ CAPTURE_SAVED_NAME, .saved_name = saved });
}
