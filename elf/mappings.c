#include "elf/mappings.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/slice.h"

bool mapping_reader_open(struct mapping_reader *reader, pid_t pid, pid_t tid)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid ?: pid);
	*reader = (struct mapping_reader){ .file = fopen(path, "re") };
	return reader->file;
}

/* Takes a number and the separator that must follow it. */
static bool take_field(struct slice *text, uint64_t *number, const char *separator)
{
	return slice_take_hex(text, number) && slice_take(text, separator);
}

/* A line reads "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_line(char *line, struct process_mapping *mapping)
{
	line[strcspn(line, "\n")] = '\0';
	struct slice text = slice_of(line);
	if (!take_field(&text, &mapping->start, "-") || !take_field(&text, &mapping->end, " ") ||
	    slice_size(text) < strlen("rwxp "))
		return false;
	mapping->executable = text.start[2] == 'x';
	text.start += strlen("rwxp ");
	uint64_t major, minor;
	if (!take_field(&text, &mapping->offset, " ") || !take_field(&text, &major, ":") ||
	    !take_field(&text, &minor, " ") || !slice_take_number(&text, &mapping->inode))
		return false;
	mapping->device = makedev(major, minor);
	text = slice_trim_start(text);
	mapping->deleted = slice_take_last(&text, MAPPING_DELETED_SUFFIX);
	mapping->path = text.start;
	mapping->path_length = slice_size(text);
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
