/* A growable array of any type. All zeroes is an empty one. Macros evaluate `vec` repeatedly. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t wanted,
						size_t item_size);
void vec_zero_tail(void *items, size_t from, size_t to, size_t item_size);
void vec_qsort(void *items, size_t count, size_t item_size,
	       int (*compare)(const void *, const void *));

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))

/* Makes room for `wanted` items in all. */
#define vec_reserve(vec, wanted)                                                                   \
	((size_t)(wanted) > (vec)->capacity || !(vec)->items                                       \
		 ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted),        \
						  VEC_ITEM_SIZE(vec)))                             \
		 : (void)0)

#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                 \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

/* Sets the count; new items are zeroes. */
#define vec_resize(vec, wanted)                                                                    \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		vec_reserve(vec, wanted_);                                                         \
		vec_zero_tail((vec)->items, (vec)->count, wanted_, VEC_ITEM_SIZE(vec));            \
		(vec)->count = wanted_;                                                            \
	} while (0)

/* A pointer to item `index`, growing the vector with zeroes to hold it: a table by dense id. */
#define vec_slot(vec, index)                                                                       \
	({                                                                                         \
		size_t index_ = (index);                                                           \
		if (index_ >= (vec)->count)                                                        \
			vec_resize(vec, index_ + 1);                                               \
		&(vec)->items[index_];                                                             \
	})

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare) vec_qsort((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), compare)

/* Declares `item`, a pointer to each item in turn. */
#define vec_foreach(item, vec)                                                                     \
	for (__typeof__ (&*(vec)->items)(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/*
 * For a sorted vec: how many items meet `condition`, which must hold for all up to some item and
 * for none after it. It declares the pointer `item` for the condition.
 */
#define vec_count_while(item, vec, condition)                                                      \
	({                                                                                         \
		size_t low_ = 0, high_ = (vec)->count;                                             \
		while (low_ < high_) {                                                             \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			__auto_type(item) = &(vec)->items[middle_];                                \
			if (condition)                                                             \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

#define vec_deinit(vec)                                                                            \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
