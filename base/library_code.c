#include "base/library_code.h"

#include "base/alloc.h"
#include "base/text.h"

static bool has_any(const char *path, const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(path, parts[i]))
			return true;
	return false;
}

bool library_code_has_file(const char *path)
{
	static const char *const of_packages[] = { "/site-packages/", "/lib-dynload/",
						   "/node_modules/", "/nix/store/" };
	const char *suffix = strstr(basename(path), ".so");
	if (!suffix || (suffix[3] && suffix[3] != '.'))
		return false;
	return text_starts_with(path, "/usr/") || text_starts_with(path, "/lib") ||
	       has_any(path, of_packages, ARRAY_SIZE(of_packages));
}

/* Templates, generics and statically linked libraries put such code into the user's own program. */
bool library_code_has_source(const char *path)
{
	static const char *const folders[] = {
		"/usr/include/",
		"/usr/local/include/",
		"/include/c++/",
		"/lib/gcc/",
		"/lib/clang/",
		"/sysroot/",
		"/rustc/",
		"/usr/src/rustc",
		"/rust/deps/",
		"/rustlib/src/",
		"/.cargo/registry/",
		"library/std/src/",
		"library/core/src/",
		"library/alloc/src/",
		"/usr/lib/go",
		"/usr/share/go-",
		"/usr/local/go/",
		"/pkg/mod/",
		"/lib/python3",
		"/lib64/python3",
		"/site-packages/",
		"/dist-packages/",
		"<frozen ",
		"/vendor/",
		"/usr/share/php/",
		"/node_modules/",
		"node:",
		"/lib/ruby/",
		"/gems/",
		"<internal:",
	};
	/* A Java class gives its package in place of a folder. */
	static const char *const packages[] = { "java/",
						"javax/",
						"jakarta/",
						"jdk/",
						"sun/",
						"com/sun/",
						"kotlin/",
						"kotlinx/",
						"scala/",
						"io/netty/",
						"io/grpc/",
						"org/apache/",
						"org/eclipse/",
						"org/springframework/",
						"org/hibernate/",
						"org/postgresql/",
						"com/mysql/",
						"com/zaxxer/",
						"com/google/common/",
						"com/fasterxml/",
						"ch/qos/logback/" };
	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (text_starts_with(path, packages[i]))
			return true;
	return has_any(path, folders, ARRAY_SIZE(folders));
}
