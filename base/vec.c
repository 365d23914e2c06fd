#include "base/vec.h"

#include <string.h>

#include "base/alloc.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 4;
	*capacity = grown > wanted ? grown : wanted;
	return xreallocarray(items, *capacity, item_size);
}

void vec_zero_tail(void *items, size_t from, size_t to, size_t item_size)
{
	if (to > from)
		memset((char *)items + from * item_size, 0, (to - from) * item_size);
}

void vec_qsort(void *items, size_t count, size_t item_size,
	       int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}
