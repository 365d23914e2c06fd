/* Suggests the `wakechain report` command that draws the chains behind an answer. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

/* Its words are quoted for a shell. */
void closer_command_add(struct buf *out, const struct explanation *explanation);
