#include "collectors/common/live.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "base/program.h"
#include "collectors/common/features.h"

#define COMM_SIZE 16

static uint64_t wall_clock_ns(uint64_t time_ns)
{
	return time_ns + (clock_ns(CLOCK_REALTIME) - monotonic_ns());
}

struct short_text live_time_of_day(uint64_t time_ns)
{
	struct short_text result = { "" };
	time_t seconds = (time_t)(wall_clock_ns(time_ns) / NS_PER_S);
	struct tm local;
	if (localtime_r(&seconds, &local))
		strftime(result.text, sizeof(result.text), "%H:%M:%S", &local);
	return result;
}

struct short_text live_thread_name(const char *comm)
{
	struct short_text result;
	CLEANUP(buf_deinit) struct buf safe = { 0 };
	snprintf(result.text, sizeof(result.text), "%.*s", COMM_SIZE, comm);
	text_add_terminal(&safe, result.text);
	snprintf(result.text, sizeof(result.text), "%s", buf_string(&safe));
	return result;
}

void live_note_hidden_kernel_names(void)
{
	struct error hidden;
	if (feature_check_kernel_addresses(&hidden))
		program_note("kernel frames will have no names: %s", hidden.message);
}

void live_json_begin(struct live *live, const char *type)
{
	json_begin_object(&live->out, NULL);
	json_uint(&live->out, "version", LIVE_JSON_VERSION);
	json_string(&live->out, "type", type);
}

void live_json_text(struct live *live, const char *name, const char *text)
{
	json_string(&live->out, name, text);
}

void live_json_number(struct live *live, const char *name, uint64_t number)
{
	json_uint(&live->out, name, number);
}

void live_json_time(struct live *live, uint64_t time_ns)
{
	uint64_t wall_ns = wall_clock_ns(time_ns);
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm utc;
	char text[64];
	size_t length = gmtime_r(&seconds, &utc)
				? strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc)
				: 0;
	snprintf(text + length, sizeof(text) - length, ".%06uZ",
		 (unsigned)(wall_ns % NS_PER_S / NS_PER_US));
	json_string(&live->out, "time", text);
}

void live_json_end(struct live *live)
{
	json_end_object(&live->out);
	buf_add_char(&live->out, '\n');
}
