/* What every verb's main shares: options, messages, exit statuses and finding the other verbs. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2
};

#define DEFAULT_CAPTURE "wakechain.data"

/*
 * Parses the command line as "wakechain VERB", with --help and --version. Wrong usage, whether argp
 * or argp_error() finds it, exits with STATUS_USAGE. Arguments reach the parser in order.
 */
void program_parse(const char *verb, const struct argp *argp, int argc, char **argv, void *options);
/*
 * For a parser: stores the FILE argument in *path, which starts as NULL. A second is wrong usage.
 */
void program_take_file(struct argp_state *state, const char *argument, const char **path);

/*
 * Prints "wakechain VERB: ..." and a newline on standard error. Control bytes print as '?', but for
 * a newline before two spaces, which starts an indented line.
 */
__attribute__((format(printf, 1, 2))) void program_note(const char *format, ...);
/* Prints the error as a note and returns STATUS_FAILED. */
int program_fail(const struct error *err);
/* Flushes standard output. Returns `status`, or STATUS_FAILED with a note if a write failed. */
int program_finish(int status);

/* The path of wakechain-VERB, which lives beside this program. The caller frees it. */
char *program_sibling(const char *verb, struct error *err);

/* Whether this is root by way of sudo, and if so who asked. */
bool program_sudo_user(uid_t *uid, gid_t *gid);
/* Makes that user the owner of `fd`, if this is sudo and the file system has owners. */
void program_give_to_sudo_user(int fd);
/* Becomes that user for good, with their groups and HOME, if this is sudo. Fails with errno set. */
int program_become_sudo_user(void);
/* Whether `fd` is a terminal and NO_COLOR allows colour. */
bool program_wants_colour(int fd);

/*
 * Shows "WHAT 42%" (no figure if `fraction` is negative) on standard error if that is a terminal
 * and a second has passed since the start. Cheap enough to call for each block of input. Notes and
 * program_progress_end() wipe the line.
 */
void program_progress(const char *what, double fraction);
void program_progress_end(void);
