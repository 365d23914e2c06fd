#include "collectors/funclatency/functions.h"

#include "base/alloc.h"

void functions_leave_out(struct functions *functions, const char *name, const char *reason)
{
	if (!functions->left_out_count++)
		functions->left_out = xasprintf("%s %s", name, reason);
}

void functions_deinit(struct functions *functions)
{
	vec_foreach (function, &functions->list) {
		vec_foreach (alias, &function->aliases)
			free(alias->name);
		vec_deinit(&function->aliases);
		vec_deinit(&function->sites);
		free(function->name);
	}
	vec_deinit(&functions->list);
	free(functions->path);
	free(functions->left_out);
	close_fd(&functions->fd);
	*functions = FUNCTIONS_INIT;
}
