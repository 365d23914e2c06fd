#include "elf/mappings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/text.h"

bool mapping_reader_open(struct mapping_reader *reader, pid_t pid, pid_t tid)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid ?: pid);
	*reader = (struct mapping_reader){ .file = fopen(path, "re") };
	return reader->file;
}

/* Takes a number and the one character that must follow it. */
static bool take_number(char **at, int base, char separator, uint64_t *number)
{
	*number = strtoull(*at, at, base);
	return *(*at)++ == separator;
}

/* A line reads "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_line(char *at, struct process_mapping *mapping)
{
	enum {
		PERMISSIONS_LENGTH = sizeof("rwxp ") - 1
	};
	uint64_t major, minor;
	at[strcspn(at, "\n")] = '\0';
	if (!take_number(&at, 16, '-', &mapping->start) ||
	    !take_number(&at, 16, ' ', &mapping->end) ||
	    strnlen(at, PERMISSIONS_LENGTH) < PERMISSIONS_LENGTH)
		return false;
	mapping->executable = at[2] == 'x';
	at += PERMISSIONS_LENGTH;
	if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
	    !take_number(&at, 16, ' ', &minor))
		return false;
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	mapping->deleted = text_ends_with(mapping->path, MAPPING_DELETED_SUFFIX);
	mapping->path_length =
		strlen(mapping->path) - (mapping->deleted ? strlen(MAPPING_DELETED_SUFFIX) : 0);
	return true;
}

bool mapping_reader_next(struct mapping_reader *reader, struct process_mapping *mapping)
{
	while (reader->file && getline(&reader->line, &reader->capacity, reader->file) > 0)
		if (parse_line(reader->line, mapping))
			return true;
	return false;
}

void mapping_reader_close(struct mapping_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
	*reader = (struct mapping_reader){ 0 };
}
