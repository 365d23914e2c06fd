/* The members `requests` and `longest_waits` of explain's JSON. */
#pragma once

#include "base/buf.h"
#include "explain/analysis/explanation.h"

/* Writes the members of a cause into the object that is open. */
typedef void cause_writer(struct buf *out, const struct explanation *explanation,
			  const struct cause *cause);

void request_json_add(struct buf *out, const struct explanation *explanation,
		      cause_writer *write_cause);
/* How `answer.band` names the band that the summary tells. */
const char *request_json_told_band(const struct request_findings *findings);
