/*
 * Tests 16 or 64 bytes at once. Each result has one bit for each byte, with the first byte in the
 * lowest bit. These functions read that many bytes wherever the text ends, so every buffer that
 * they are used on must have SIMD_SLACK more.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
	SIMD_SLACK = 128
};

/* The compiler turns operators on this type into SSE2, NEON or plain code. */
typedef unsigned char bytes16 __attribute__((vector_size(16)));

static inline uint64_t load64(const void *at)
{
	uint64_t word;
	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

static inline bytes16 load16(const void *at)
{
	bytes16 bytes;
	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

/* The top bit of each byte. The multiplication moves eight of them side by side. */
static inline uint64_t top_bits_portable(bytes16 bytes)
{
	const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
	uint64_t low = load64(&bytes), high = load64((const char *)&bytes + 8);
	return (low & tops) * gather >> 56 | (high & tops) * gather >> 56 << 8;
}

static inline uint64_t top_bits(bytes16 bytes)
{
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8((__m128i)bytes);
#else
	return top_bits_portable(bytes);
#endif
}

static inline uint64_t find16(const char *at, unsigned char wanted)
{
	return top_bits((bytes16)(load16(at) == wanted));
}

static inline uint64_t find64(const char *at, unsigned char wanted)
{
	return find16(at, wanted) | find16(at + 16, wanted) << 16 | find16(at + 32, wanted) << 32 |
	       find16(at + 48, wanted) << 48;
}

/* Digits, and a to f. */
static inline uint64_t find_hex16(const char *at)
{
	bytes16 bytes = load16(at);
	return top_bits((bytes16)((bytes - '0' < 10) | (bytes - 'a' < 6)));
}

static inline uint64_t same16(const char *a, const char *b)
{
	return top_bits((bytes16)(load16(a) == load16(b)));
}

static inline uint64_t same64(const char *a, const char *b)
{
	return same16(a, b) | same16(a + 16, b + 16) << 16 | same16(a + 32, b + 32) << 32 |
	       same16(a + 48, b + 48) << 48;
}

/* Mixes two words into one, for hashes. */
static inline uint64_t mix64(uint64_t a, uint64_t b)
{
	unsigned __int128 product =
		(unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
