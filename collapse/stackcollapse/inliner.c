#include "collapse/stackcollapse/inliner.h"

#include <errno.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/program.h"

void inliner_deinit(struct inliner *inliner)
{
	if (inliner->answers)
		fclose(inliner->answers);
	if (inliner->child)
		TEMP_FAILURE_RETRY(waitpid(inliner->child, NULL, 0));
	buf_deinit(&inliner->question);
	free(inliner->answer);
}

/* A socket, unlike a pipe, can be written without the risk of SIGPIPE. */
static int start(struct inliner *inliner, struct error *err)
{
	AUTO_FREE char *path = program_sibling("symbolize", err);
	int ends[2];
	if (!path)
		return -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(err, "cannot start %s", path);
	AUTO_CLOSE int theirs = ends[1];
	inliner->answers = fdopen(ends[0], "r");
	if (!inliner->answers)
		out_of_memory();

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
	char *argv[] = { path, "--addresses", NULL };
	int failure = posix_spawn(&inliner->child, path, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = failure;
	return failure ? error_errno(err, "cannot start %s", path) : 0;
}

static void add_field(struct buf *question, struct slice text)
{
	for (const char *at = text.start; at < text.end; at++)
		buf_add_char(question, (char)((unsigned char)*at < ' ' ? '?' : *at));
}

static bool send_all(int fd, const struct buf *question)
{
	for (size_t done = 0; done < question->size;) {
		ssize_t sent = TEMP_FAILURE_RETRY(
			send(fd, question->data + done, question->size - done, MSG_NOSIGNAL));
		if (sent < 0)
			return false;
		done += sent;
	}
	return true;
}

int inliner_ask(struct inliner *inliner, const struct perf_frame *frame, struct slice *answer,
		struct error *err)
{
	if (!inliner->answers && start(inliner, err))
		return -1;
	struct buf *question = &inliner->question;
	question->size = 0;
	add_field(question, frame->address);
	buf_add_char(question, '\t');
	if (!slice_empty(frame->symbol)) {
		add_field(question, frame->symbol);
		add_field(question, frame->offset);
	}
	buf_add_char(question, '\t');
	add_field(question, frame->module);
	buf_add_char(question, '\n');

	ssize_t size = -1;
	if (send_all(fileno(inliner->answers), question))
		size = getline(&inliner->answer, &inliner->answer_capacity, inliner->answers);
	if (size <= 0)
		return error_set(err,
				 "the symbolizer stopped at an address in %.*s; leave out --inline",
				 (int)slice_size(frame->module), frame->module.start);
	*answer = (struct slice){ inliner->answer, inliner->answer + size };
	slice_take_last(answer, "\n");
	return 0;
}

static struct slice take_last_field(struct slice *text)
{
	const char *tab = memrchr(text->start, '\t', slice_size(*text));
	struct slice field = { tab ? tab + 1 : text->start, text->end };
	text->end = tab ?: text->start;
	return field;
}

bool inliner_take_outermost(struct slice *answer, struct slice *function, struct slice *place)
{
	*place = take_last_field(answer);
	*function = take_last_field(answer);
	return !slice_empty(*function);
}
