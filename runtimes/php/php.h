/* PHP without thread safety, as php-fpm, the command line and Apache's module are usually built. */
#pragma once

#include "unwind/runtime.h"

extern const struct runtime php_runtime;
