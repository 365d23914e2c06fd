/* Prints an explanation as JSON. docs/explain.md lists the fields. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

enum {
	EXPLANATION_JSON_VERSION = 1
};

/* Appends one object, with no newline. The text is safe inside an HTML script element. */
void explanation_json_add(struct buf *out, const struct explanation *explanation);
