/* wakechain doctor: which verbs work on this machine, and the fix for those that do not. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/json_writer.h"
#include "base/program.h"
#include "base/text.h"
#include "collectors/doctor/checks.h"

#define JSON_VERSION 1
#define LINE_WIDTH 78
#define OPTION_JSON 0x100

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 },
};

static error_t parse_option(int key, __attribute__((unused)) char *argument,
			    struct argp_state *state)
{
	if (key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Show which verbs work on this machine, and the fix for those that do not.\v"
	       "It tests privileges, BTF, kernel options and sysctls as the user who runs it, and "
	       "changes nothing. The exit status is 0 whatever it finds.\n\n"
	       "Examples:\n"
	       "  sudo wakechain doctor\n"
	       "      what root can do here\n"
	       "  wakechain doctor --json\n"
	       "      the same for this user, for a script\n\n"
	       "Overhead: none. It traces nothing.",
};

static unsigned checks_in_state(const struct check *checks, enum check_state state)
{
	unsigned set = 0;
	for (size_t i = 0; i < CHECK_COUNT; i++)
		set |= (unsigned)(checks[i].state == state) << i;
	return set;
}

static bool works(const struct use *use, const struct check *checks)
{
	return !(use->needs & ~checks_in_state(checks, CHECK_PASSED));
}

/* The failed checks that stop it or, if it works, limit it. */
static unsigned obstacles(const struct use *use, const struct check *checks)
{
	return (works(use, checks) ? use->wants : use->needs) &
	       checks_in_state(checks, CHECK_FAILED);
}

static void add_titles(struct buf *out, const struct check *checks, unsigned set)
{
	for (size_t i = 0; i < CHECK_COUNT; i++)
		if (set >> i & 1)
			buf_printf(out, "%s%s", checks[i].title, set >> (i + 1) ? ", " : "");
}

static void add_paragraph(struct buf *out, const char *text)
{
	CLEANUP(buf_deinit) struct buf safe = { 0 };
	text_add_terminal(&safe, text);
	size_t column = 0;
	for (const char *word = buf_string(&safe); *word; word += strspn(word, " ")) {
		/* A command in backquotes stays on one line. */
		const char *quote = *word == '`' ? strchr(word + 1, '`') : NULL;
		size_t length = quote ? quote - word + strcspn(quote, " ") : strcspn(word, " ");
		if (!column || column + 1 + length > LINE_WIDTH) {
			buf_add_string(out, "\n   ");
			column = 3;
		}
		buf_printf(out, " %.*s", (int)length, word);
		column += 1 + length;
		word += length;
	}
	buf_add_char(out, '\n');
}

static void add_text(struct buf *out, const struct utsname *system, const struct check *checks)
{
	unsigned mentioned = 0;
	buf_printf(out, "Linux %s on %s, as uid %u\n\n", system->release, system->machine,
		   geteuid());
	for (const struct use *use = tracing_uses; use->verb; use++) {
		AUTO_FREE char *name = xasprintf("%s %s", use->verb, use->mode ?: "");
		unsigned set = obstacles(use, checks);
		buf_printf(out, "  %-30s %s", name,
			   !works(use, checks) ? "does not work: needs "
			   : set               ? "works, but without "
					       : "works");
		add_titles(out, checks, set);
		buf_add_char(out, '\n');
		mentioned |= set;
	}
	buf_printf(out, "  %-30s work: they only read files\n", "all other verbs");
	for (size_t i = 0; i < CHECK_COUNT; i++) {
		if (mentioned >> i & 1) {
			buf_printf(out, "\n%s:", checks[i].title);
			add_paragraph(out, checks[i].problem.message);
		}
	}
	if (checks_in_state(checks, CHECK_UNTESTED))
		buf_add_string(out,
			       "\nSome tests depend on the above: run this again after the fix.\n");
}

static void add_json_use(struct buf *out, const struct use *use, const struct check *checks)
{
	json_begin_object(out, NULL);
	json_string(out, "verb", use->verb);
	if (use->mode)
		json_string(out, "mode", use->mode);
	json_bool(out, "works", works(use, checks));
	json_begin_array(out, "lacks");
	for (size_t i = 0; i < CHECK_COUNT; i++)
		if (obstacles(use, checks) >> i & 1)
			json_string(out, NULL, checks[i].id);
	json_end_array(out);
	json_end_object(out);
}

static void add_json_check(struct buf *out, const struct check *check)
{
	static const char *const states[] = {
		[CHECK_PASSED] = "passed", [CHECK_FAILED] = "failed", [CHECK_UNTESTED] = "untested"
	};
	json_begin_object(out, NULL);
	json_string(out, "check", check->id);
	json_string(out, "state", states[check->state]);
	if (check->state == CHECK_FAILED)
		json_string(out, "fix", check->problem.message);
	json_end_object(out);
}

static void add_json(struct buf *out, const struct utsname *system, const struct check *checks)
{
	json_begin_object(out, NULL);
	json_uint(out, "version", JSON_VERSION);
	json_string(out, "kernel", system->release);
	json_begin_array(out, "verbs");
	for (const struct use *use = tracing_uses; use->verb; use++)
		add_json_use(out, use, checks);
	json_end_array(out);
	json_begin_array(out, "checks");
	for (size_t i = 0; i < CHECK_COUNT; i++)
		add_json_check(out, &checks[i]);
	json_end_array(out);
	json_end_object(out);
	buf_add_char(out, '\n');
}

int main(int argc, char **argv)
{
	bool json = false;
	program_parse("doctor", &argp, argc, argv, &json);

	struct utsname system;
	struct check checks[CHECK_COUNT];
	CLEANUP(buf_deinit) struct buf out = { 0 };
	uname(&system);
	checks_run(checks);
	(json ? add_json : add_text)(&out, &system, checks);
	fputs(buf_string(&out), stdout);
	return program_finish(STATUS_DONE);
}
