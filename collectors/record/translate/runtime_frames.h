/* Gives the frames of interpreted and generated code their ids, and saves their names. */
#pragma once

#include "collectors/record/translate/catalog.h"
#include "runtimes/interpreter.h"

uint32_t runtime_frame_id(struct catalog *catalog, const struct interpreter_runtime *runtime,
			  struct source_frame frame);
