#include "base/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/folder.h"
#include "base/text.h"
#include "tests/unit/test.h"

enum {
	STRANGER = 54321
};

/* A test's working folder, from scratch_enter() to the end of its scope. */
struct scratch {
	int home;
	char path[32];
};

static struct scratch scratch_enter(void)
{
	struct scratch scratch = { open(".", O_PATH | O_CLOEXEC), "/tmp/wakechain-XXXXXX" };
	REQUIRE(mkdtemp(scratch.path) && !chdir(scratch.path));
	return scratch;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
			__attribute__((unused)) int type, __attribute__((unused)) struct FTW *place)
{
	return remove(path);
}

static void scratch_leave(struct scratch *scratch)
{
	CU_ASSERT(!fchdir(scratch->home));
	close(scratch->home);
	nftw(scratch->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define IN_SCRATCH                                                                                 \
	CLEANUP(scratch_leave) __attribute__((unused)) struct scratch scratch = scratch_enter()

static struct short_text contents(const char *path)
{
	struct short_text result = { "" };
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, result.text, sizeof(result.text) - 1) < 0)
		return (struct short_text){ "(missing)" };
	return result;
}

static int count_files(void)
{
	DIR *folder = opendir(".");
	REQUIRE(folder);
	int count = -2;
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* Returns the error, which is empty on success. */
static struct error put(const char *path, const char *text)
{
	struct error err = { "" };
	struct output *output = output_open(path, 0644, &err);
	if (output) {
		fputs(text, output_stream(output));
		output_commit(output, &err);
	}
	return err;
}

TEST(an_earlier_file_stays_until_the_new_one_is_whole)
{
	IN_SCRATCH;
	EXPECT_TEXT(put("out", "old").message, "");
	struct error err;
	struct output *output = output_open("out", 0644, &err);
	fputs("half", output_stream(output));
	fflush(output_stream(output));
	EXPECT_TEXT(contents("out").text, "old");
	output_discard(output);
	EXPECT_TEXT(contents("out").text, "old");

	EXPECT_TEXT(put("./out", "new").message, "");
	EXPECT_TEXT(contents("out").text, "new");
	EXPECT_NUMBER(count_files(), 1);
}

/* Returns a descriptor of a live output that has been given its name. */
static int publish(const char *path, struct error *err)
{
	struct output *output = output_open_live(path, 0600, err);
	int fd = output && !output_publish(output, err) ? dup(output_fd(output)) : -1;
	output_discard(output);
	return fd;
}

TEST(a_symlink_at_the_path_is_replaced_and_its_target_spared)
{
	IN_SCRATCH;
	put("victim", "precious");
	CU_ASSERT(!symlink("victim", "out") && !symlink("victim", "live") &&
		  !symlink("victim", "live.old"));
	EXPECT_TEXT(put("out", "result").message, "");
	struct error err;
	AUTO_CLOSE int fd = publish("live", &err);
	EXPECT_NUMBER(write_all(fd, "capture", 7, "live", &err), 0);
	EXPECT_TEXT(contents("victim").text, "precious");
	EXPECT_TEXT(contents("out").text, "result");
	EXPECT_TEXT(contents("live").text, "capture");
}

TEST(a_live_file_keeps_the_earlier_one_as_old)
{
	IN_SCRATCH;
	put("live", "first");
	struct error err;
	AUTO_CLOSE int fd = publish("live", &err);
	struct stat status;
	CU_ASSERT(!fstat(fd, &status) && (status.st_mode & 0777) == 0600);
	EXPECT_TEXT(contents("live").text, "");
	EXPECT_TEXT(contents("live.old").text, "first");
}

TEST(a_live_file_that_is_never_published_changes_nothing)
{
	IN_SCRATCH;
	put("live", "second");
	put("live.old", "first");
	struct error err;
	struct output *output = output_open_live("live", 0600, &err);
	REQUIRE(output);
	EXPECT_NUMBER(write_all(output_fd(output), "third", 5, "live", &err), 0);
	output_discard(output);
	EXPECT_TEXT(contents("live").text, "second");
	EXPECT_TEXT(contents("live.old").text, "first");

	CU_ASSERT(!unlink("live.old") && !mkdir("live.old", 0755));
	CU_ASSERT(!output_open_live("live", 0600, &err));
	EXPECT_CONTAINS(err.message, "cannot move the earlier live to live.old: Is a directory");
}

TEST(a_new_version_replaces_only_its_own_original)
{
	IN_SCRATCH;
	AUTO_FREE char *spare_name = xasprintf("live.%d", getpid());
	const char *expected[] = { "live", "live.old", spare_name };
	for (size_t later_files = 0; later_files < ARRAY_SIZE(expected); later_files++) {
		struct error err;
		AUTO_CLOSE int original = publish("live", &err);
		struct output *output = output_open("live", 0600, &err);
		REQUIRE(output);
		fputs("new version", output_stream(output));
		for (size_t i = 0; i < later_files; i++)
			close(publish("live", &err));
		AUTO_FREE char *path = output_commit_over(output, original, &err);
		REQUIRE(path);
		EXPECT_TEXT(path, expected[later_files]);
		EXPECT_TEXT(contents(path).text, "new version");
		if (later_files)
			EXPECT_TEXT(contents("live").text, "");
	}
}

TEST(devices_and_descriptors_are_written_directly)
{
	EXPECT_TEXT(put("/dev/null", "gone").message, "");
	EXPECT_CONTAINS(put("/dev/full", "x").message, "cannot write /dev/full: No space left");
	int ends[2];
	REQUIRE(!pipe2(ends, O_CLOEXEC));
	AUTO_FREE char *path = xasprintf("/dev/fd/%d", ends[1]);
	EXPECT_TEXT(put(path, "piped").message, "");
	close(ends[1]);
	char got[8] = "";
	CU_ASSERT(read(ends[0], got, 7) == 5);
	EXPECT_TEXT(got, "piped");
	close(ends[0]);
}

TEST(a_path_that_cannot_be_a_file_says_why)
{
	IN_SCRATCH;
	CU_ASSERT(!mkdir("folder", 0755) && !symlink("loop", "loop"));
	EXPECT_CONTAINS(put("folder", "x").message, "cannot write folder: it is a folder");
	EXPECT_CONTAINS(put("folder/", "x").message, "name a file");
	EXPECT_CONTAINS(put("none/out", "x").message, "none/: No such file");
	EXPECT_CONTAINS(put("loop/out", "x").message, "Too many levels");
}

static bool can_act_as_a_stranger(void)
{
	bool can = !geteuid() && !mkdir("theirs", 0755) && !chown("theirs", STRANGER, STRANGER);
	if (!can)
		test_skip("needs root");
	return can;
}

TEST(root_is_not_led_astray_by_what_another_user_planted)
{
	IN_SCRATCH;
	if (!can_act_as_a_stranger())
		return;
	CU_ASSERT(!mkdir("etc", 0755) && !symlink("etc", "own") && !symlink("planted", "indirect"));
	CU_ASSERT(!symlink("etc", "planted") && !lchown("planted", STRANGER, STRANGER));
	CU_ASSERT(!symlink("theirs", "harmless") && !lchown("harmless", STRANGER, STRANGER));
	CU_ASSERT(!mkfifo("fifo", 0666) && !chown("fifo", STRANGER, STRANGER));

	EXPECT_CONTAINS(put("planted/out", "x").message, "not following the symlink 'planted'");
	EXPECT_CONTAINS(put("indirect/out", "x").message, "not following the symlink 'planted'");
	struct error err;
	EXPECT_NUMBER(folder_create("planted/cache", &err), -1);
	EXPECT_NUMBER(publish("planted/out", &err), -1);
	CU_ASSERT(access("etc/out", F_OK) && access("etc/cache", F_OK));
	EXPECT_CONTAINS(put("fifo", "x").message, "a FIFO that user 54321 made");
	EXPECT_TEXT(put("own/out", "x").message, "");
	EXPECT_TEXT(put("harmless/out", "x").message, "");
}

static uid_t owner(const char *path)
{
	struct stat status;
	return stat(path, &status) ? (uid_t)-1 : status.st_uid;
}

TEST(under_sudo_the_invoking_user_owns_what_is_made)
{
	IN_SCRATCH;
	if (!can_act_as_a_stranger())
		return;
	setenv("SUDO_UID", "54321", 1);
	setenv("SUDO_GID", "54321", 1);
	struct error err;
	put("out", "x");
	close(publish("live", &err));
	close(folder_create("cache/files", &err));
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");

	const char *made[] = { "out", "live", "cache", "cache/files" };
	for (size_t i = 0; i < ARRAY_SIZE(made); i++)
		EXPECT_NUMBER(owner(made[i]), STRANGER);
	EXPECT_NUMBER(owner("."), 0);
}
