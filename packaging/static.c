/*
 * Linked only into the static recorder. For these calls a static glibc loads the shared libraries
 * of whatever machine it runs on, and crashes if they are of another release. So users and groups
 * come from /etc alone, and no library is ever loaded.
 */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/vec.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

int getpwuid_r(uid_t uid, struct passwd *entry, char *strings, size_t size, struct passwd **found)
{
	*found = NULL;
	FILE *file = fopen("/etc/passwd", "re");
	if (!file)
		return errno;
	while (!fgetpwent_r(file, entry, strings, size, found) && entry->pw_uid != uid)
		continue;
	fclose(file);
	return 0;
}

struct passwd *getpwuid(uid_t uid)
{
	static struct passwd entry;
	static char strings[4096];
	struct passwd *found;
	getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
	return found;
}

int initgroups(const char *user, gid_t primary)
{
	VEC(gid_t) groups = { 0 };
	vec_push(&groups, primary);
	FILE *file = fopen("/etc/group", "re");
	for (const struct group *group; file && (group = fgetgrent(file));)
		for (char *const *member = group->gr_mem; *member; member++)
			if (!strcmp(*member, user))
				vec_push(&groups, group->gr_gid);
	if (file)
		fclose(file);
	int status = setgroups(groups.count, groups.items);
	vec_deinit(&groups);
	return status;
}

/* The linker sends calls of dlopen here, since it warns about any use of that name itself. */
void *static_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

void *static_dlopen(__attribute__((unused)) const char *path, __attribute__((unused)) int flags)
{
	return NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* For static.ld. */
void static_tree_init(void **root);
void static_tree_deinit(void **root, void (*free_key)(void *));

void static_tree_init(void **root)
{
	*root = NULL;
}

void static_tree_deinit(void **root, void (*free_key)(void *))
{
	tdestroy(*root, free_key);
	static_tree_init(root);
}
