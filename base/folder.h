/*
 * Reaching a folder to write in, without being led astray. As root, a symlink on the way is
 * followed only if root owns it, or if its owner also owns the folder that it leads to.
 */
#pragma once

#include "base/error.h"

/* Both return an O_PATH descriptor, for openat() and its kin, which the caller closes. */
int folder_open(const char *path, struct error *err);
/* Makes what is missing with mode 0700; under sudo the invoking user owns that. */
int folder_create(const char *path, struct error *err);
