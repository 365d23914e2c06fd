/* Three threads pass small tiles along: decode, filter, encode. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

enum {
	TILES = 6000,
	PIXELS = 2048
};
static unsigned tile[PIXELS], checksum;
static sem_t empty, decoded, filtered;

static void unpack(unsigned seed)
{
	for (int i = 0; i < PIXELS; i++)
		tile[i] = seed = seed * 69069 + 1;
}

static void planted_denoise(void)
{
	for (int pass = 0; pass < 56; pass++)
		for (int i = 1; i < PIXELS; i++)
			tile[i] = (tile[i - 1] + 2 * tile[i]) / 3;
}

static void sharpen(void)
{
	for (int i = 1; i < PIXELS; i++)
		tile[i] += (tile[i] - tile[i - 1]) / 5;
}

static void pack(void)
{
	for (int i = 0; i < PIXELS; i++)
		checksum = checksum * 31 + tile[i];
}

static void *decode(void *unused)
{
	for (int n = 0; n < TILES; n++) {
		sem_wait(&empty);
		unpack(n);
		sem_post(&decoded);
	}
	return unused;
}

static void *filter(void *unused)
{
	for (int n = 0; n < TILES; n++) {
		sem_wait(&decoded);
		planted_denoise();
		sharpen();
		sem_post(&filtered);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&empty, 0, 1);
	sem_init(&decoded, 0, 0);
	sem_init(&filtered, 0, 0);
	pthread_create(&thread, NULL, decode, NULL);
	pthread_create(&thread, NULL, filter, NULL);
	for (int n = 0; n < TILES; n++) {
		sem_wait(&filtered);
		pack();
		sem_post(&empty);
	}
	printf("%08x\n", checksum);
}
