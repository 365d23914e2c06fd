#include "collectors/common/live.h"

#include "base/clock.h"
#include "base/program.h"

enum {
	OPTION_CGROUP = 0x400,
	OPTION_JSON,
	OPTION_AS_ROOT,
};

static const struct argp_option shared_options[] = {
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "Only threads in this cgroup (v2) or below it", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{ "output", 'o', "FILE", 0, "Write to FILE, and leave standard output to COMMAND", 0 },
	{ "as-root", OPTION_AS_ROOT, NULL, 0, "Under sudo, run COMMAND as root", 0 },
	{ 0 },
};

static error_t parse_shared(int key, char *argument, struct argp_state *state)
{
	struct live_options *options = state->input;
	switch (key) {
	case OPTION_CGROUP:
		options->target.cgroup = argument;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case 'o':
		options->output = argument;
		return 0;
	case OPTION_AS_ROOT:
		options->as_root = true;
		return 0;
	case ARGP_KEY_END:
		if (options->command && !*options->command)
			argp_error(state, "a command must follow --");
		if (options->command && (options->target.pids.count || options->target.tids.count))
			argp_error(state, "give ids or a command, not both");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp shared_argp = { .options = shared_options, .parser = parse_shared };
const struct argp_child live_argp_children[] = { { .argp = &shared_argp }, { 0 } };

void live_parse(const char *verb, const struct argp *argp, int argc, char **argv,
		struct live_options *options, void *input)
{
	int own = 1;
	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	if (own < argc) {
		options->command = argv + own + 1;
		argv[own] = NULL;
	}
	program_parse(verb, argp, own, argv, input);
}

void live_parse_ids(struct argp_state *state, const char *text, id_list *ids)
{
	if (!target_parse_ids(text, ids))
		argp_error(state, "'%s' is not an id or a list of ids, as 1234 or 1234,1240", text);
}

uint64_t live_parse_seconds(struct argp_state *state, const char *text)
{
	uint64_t ns = 0;
	if (!text_to_duration(text, NS_PER_S, &ns) || ns < NS_PER_MS || ns > INT64_MAX)
		argp_error(state, "'%s' is not a number of seconds, as 5 or 0.5", text);
	return ns;
}

uint64_t live_parse_microseconds(struct argp_state *state, const char *text)
{
	uint64_t ns = 0;
	if (!text_to_duration(text, NS_PER_US, &ns) || ns % NS_PER_US || ns > INT64_MAX)
		argp_error(state, "'%s' is not a whole number of microseconds, as 500 or 10ms",
			   text);
	return ns / NS_PER_US;
}
