#include "collectors/common/lifecycle.h"

#include <signal.h>
#include <string.h>

#include "base/program.h"

int lifecycle_init(struct lifecycle *life, const struct lifecycle_options *options,
		   struct error *err)
{
	const char *path = options->output ?: "-";
	*life = (struct lifecycle){
		.output_name = strcmp(path, "-") == 0 ? "standard output" : path,
		.has_command = options->command,
	};
	if (options->command &&
	    !(life->command = command_start(options->command, options->as_root, err)))
		return -1;
	signal(SIGPIPE, SIG_IGN);
	/* Opening a FIFO waits for its reader, so this is done while signals still end the tool. */
	life->output = output_open_live(path, options->output_is_capture ? 0600 : 0666, err);
	if (life->output)
		life->stop = stop_create(life->command, !options->output_is_capture, err);
	return life->stop ? 0 : -1;
}

int lifecycle_begin(struct lifecycle *life)
{
	struct error err;
	if (life->command && stop_requested(life->stop)) {
		program_note("stopped before the command had started");
		return command_wait(life->command);
	}
	if (life->command && command_release(life->command, &err) < 0) {
		program_fail(&err);
		return command_wait(life->command);
	}
	life->released = life->command;
	return output_publish(life->output, &err) < 0 ? lifecycle_fail(life, &err) : STATUS_DONE;
}

int lifecycle_fail(const struct lifecycle *life, const struct error *err)
{
	program_fail(err);
	return life->has_command ? STATUS_TOOL_FAILED : STATUS_FAILED;
}

int lifecycle_finish(struct lifecycle *life, int status)
{
	struct error err;
	if (status != STATUS_DONE)
		output_discard(life->output);
	else if (output_commit(life->output, &err) < 0)
		status = lifecycle_fail(life, &err);
	if (life->released) {
		int command_status = command_wait(life->command);
		status = status == STATUS_DONE ? command_status : status;
	}
	stop_destroy(life->stop);
	command_destroy(life->command);
	return status;
}
