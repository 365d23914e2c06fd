#include "collectors/common/live.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"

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

void live_json_begin(struct live *live, const char *type)
{
	buf_printf(&live->out, "{\"version\":%d,\"type\":\"%s\"", LIVE_JSON_VERSION, type);
}

void live_json_text(struct live *live, const char *name, const char *text)
{
	buf_printf(&live->out, ",\"%s\":", name);
	if (text)
		text_add_json(&live->out, text);
	else
		buf_add_string(&live->out, "null");
}

void live_json_number(struct live *live, const char *name, uint64_t number)
{
	buf_printf(&live->out, ",\"%s\":", name);
	buf_add_decimal(&live->out, number);
}

void live_json_time(struct live *live, uint64_t time_ns)
{
	uint64_t wall_ns = wall_clock_ns(time_ns);
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm utc;
	char text[32] = "";
	if (gmtime_r(&seconds, &utc))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc);
	buf_printf(&live->out, ",\"time\":\"%s.%06uZ\"", text,
		   (unsigned)(wall_ns % NS_PER_S / NS_PER_US));
}

void live_json_end(struct live *live)
{
	buf_add_string(&live->out, "}\n");
}
