/* wakechain dump: a capture as text, a record a line. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/program.h"
#include "base/text.h"
#include "capture/reader.h"
#include "capture/schema.h"

static const char doc[] =
	"Print a capture as text, one record a line.\v"
	"FILE is " DEFAULT_CAPTURE " when left out, and - for standard input. Events start with "
	"their time in seconds since the recording began. Stacks, frames and threads are numbered "
	"where they are defined, and events refer to those numbers. The text is for people and may "
	"change between releases.\n\n"
	"Examples:\n"
	"  wakechain dump | less\n"
	"      page through " DEFAULT_CAPTURE "\n"
	"  wakechain dump db.data | grep -w lost\n"
	"      see when events were lost\n\n"
	"Overhead: none on the traced machine; it only reads a file.";

struct dump {
	struct buf line;
	uint64_t start_ns;
	struct interner strings;
	VEC(uint32_t) string_of_id;   /* the capture's ids to those of `strings` */
	VEC(uint32_t) name_of_thread; /* in `strings` */
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	program_take_file(state, arg, state->input);
	return 0;
}

static const char *const *const enum_names[FIELD_RANGED_KINDS] = {
	[FIELD_FILE_KIND] = (const char *[]){ "elf", "unread", "kernel", "vdso", "jit" },
	[FIELD_OBJECT_KIND] =
		(const char *[]){ "file", "pipe", "socket", "futex", "mutex", "other" },
	[FIELD_ROLE] = (const char *[]){ "named", "followed", "target" },
	[FIELD_SOCKET_SIDE] = (const char *[]){ "connected", "accepted", "listening" },
	[FIELD_SOCKET_WHAT] =
		(const char *[]){ "read", "sent", "connection", "queue", "open", "arrived" },
	[FIELD_GOROUTINE_WHAT] = (const char *[]){ "runs", "parks", "is-woken", "is-born", "ends" },
};

static void add_list(struct dump *dump, const struct capture_record *record, enum field_kind kind)
{
	struct buf *line = &dump->line;
	for (uint32_t i = 0; kind == FIELD_ARGUMENT_LIST && i < record->process.argument_count;
	     i++) {
		uint32_t text = *vec_slot(&dump->string_of_id, record->process.arguments[i]);
		buf_add_string(line, i ? "," : "");
		text_add_shell(line, interned_string(&dump->strings, text));
	}
	for (uint32_t i = 0; kind == FIELD_LINE_LIST && i < record->names.count; i++) {
		buf_add_string(line, i ? "," : "");
		text_add_shell(line, record->names.names[i].line);
		buf_add_string(line, record->names.names[i].in_library ? "(library)" : "");
	}
	for (uint32_t i = 0; kind == FIELD_BUILD_ID && i < record->file.build_id_size; i++)
		buf_printf(line, "%02x", record->file.build_id[i]);
	for (uint32_t i = 0; kind == FIELD_FRAME_LIST && i < record->stack.count; i++)
		buf_printf(line, "%s%" PRIu32, i ? "," : "", record->stack.frames[i]);
	for (uint32_t i = 0; kind == FIELD_NAME_LIST && i < record->names.count; i++) {
		const struct capture_name *name = &record->names.names[i];
		buf_add_string(line, i ? " in " : "");
		text_add_shell(line, name->function);
		if (*name->source) {
			buf_add_string(line, " at ");
			text_add_shell(line, name->source);
		}
	}
}

/* An id, and the name that it stands for. */
static void add_named_id(struct dump *dump, uint32_t id, uint32_t name)
{
	buf_add_decimal(&dump->line, id);
	if (!name)
		return;
	buf_add_char(&dump->line, ':');
	text_add_shell(&dump->line, interned_string(&dump->strings, name));
}

static void add_number(struct dump *dump, enum field_kind kind, uint32_t value, bool defines)
{
	if (enum_names[kind])
		buf_add_string(&dump->line, enum_names[kind][value]);
	else if (kind == FIELD_THREAD && !defines)
		add_named_id(dump, value, *vec_slot(&dump->name_of_thread, value));
	else if (kind == FIELD_STRING && !defines)
		add_named_id(dump, value, *vec_slot(&dump->string_of_id, value));
	else
		buf_add_decimal(&dump->line, value);
}

/* Fields that were added to a type show only where they say something. */
static bool is_absent(const struct capture_record *record, const struct field *field)
{
	if (!field->is_added)
		return false;
	if (field->kind == FIELD_LINE_LIST)
		return !capture_names_have_lines(&record->names);
	return field->kind == FIELD_TEXT ? !*FIELD_OF(const char *const, record, field)
					 : !FIELD_OF(const uint32_t, record, field);
}

static void add_field(struct dump *dump, const struct capture_record *record,
		      const struct field *field, bool defines)
{
	struct buf *line = &dump->line;
	buf_add_char(line, ' ');
	buf_add_string(line, field->name);
	buf_add_char(line, '=');
	if (field->kind < FIELD_RANGED_KINDS)
		add_number(dump, field->kind, FIELD_OF(const uint32_t, record, field), defines);
	else if (field->kind == FIELD_STATE)
		buf_add(line, &record->sched_switch.state, record->sched_switch.state != 0);
	else if (field->kind == FIELD_BOOL)
		buf_add_decimal(line, FIELD_OF(const bool, record, field));
	else if (field->kind == FIELD_WIDE)
		buf_add_decimal(line, FIELD_OF(const uint64_t, record, field));
	else if (field->kind == FIELD_ADDRESS)
		buf_printf(line, "%#" PRIx64, FIELD_OF(const uint64_t, record, field));
	else if (field->kind == FIELD_TEXT)
		text_add_shell(line, FIELD_OF(const char *const, record, field));
	else
		add_list(dump, record, field->kind);
}

static void remember(struct dump *dump, const struct capture_record *record)
{
	if (record->type == CAPTURE_INFO) {
		dump->start_ns = record->info.start_ns;
	} else if (record->type == CAPTURE_STRING) {
		uint32_t text = intern_string(&dump->strings, record->string.text);
		*vec_slot(&dump->string_of_id, record->string.id) = text;
	} else if (record->type == CAPTURE_THREAD) {
		uint32_t name = *vec_slot(&dump->string_of_id, record->thread.name);
		*vec_slot(&dump->name_of_thread, record->thread.id) = name;
	}
}

static void print_record(struct dump *dump, const struct capture_record *record)
{
	const struct schema *schema = &capture_schemas[record->type];
	dump->line.size = 0;
	if (schema->timed) {
		bool before = record->time_ns < dump->start_ns;
		uint64_t ns = before ? dump->start_ns - record->time_ns
				     : record->time_ns - dump->start_ns;
		buf_printf(&dump->line, "%s%" PRIu64 ".%09" PRIu64 " ", before ? "-" : "",
			   ns / NS_PER_S, ns % NS_PER_S);
	}
	buf_add_string(&dump->line, schema->name);
	for (uint32_t i = 0; i < schema->count; i++)
		if (!is_absent(record, &schema->fields[i]))
			add_field(dump, record, &schema->fields[i], schema->defines && !i);
	buf_add_char(&dump->line, '\n');
	fwrite(dump->line.data, 1, dump->line.size, stdout);
}

static int dump_capture(struct input *input, struct error *err)
{
	struct capture_reader *reader = capture_reader_create(input, err);
	if (!reader)
		return -1;
	struct dump dump = { 0 };
	struct capture_record record;
	int status;
	while ((status = capture_read(reader, &record, err)) > 0 && !ferror(stdout)) {
		remember(&dump, &record);
		print_record(&dump, &record);
	}
	fflush(stdout);
	if (capture_warning(reader))
		program_note("warning: %s", capture_warning(reader));

	buf_deinit(&dump.line);
	interner_deinit(&dump.strings);
	vec_deinit(&dump.string_of_id);
	vec_deinit(&dump.name_of_thread);
	capture_reader_destroy(reader);
	return status;
}

int main(int argc, char **argv)
{
	const struct argp argp = { .parser = parse_option, .args_doc = "[FILE]", .doc = doc };
	const char *path = NULL;
	program_parse("dump", &argp, argc, argv, &path);

	struct error err;
	struct input *input = input_open(path ?: DEFAULT_CAPTURE, &err);
	int status = input ? dump_capture(input, &err) : -1;
	input_close(input);
	return status < 0 ? program_fail(&err) : program_finish(STATUS_DONE);
}
