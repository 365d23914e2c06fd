// A price catalog: four threads look prices up, and one reloads them.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>
using namespace std::chrono_literals;

static std::shared_mutex guard;
static std::vector<long> prices(1000);
static std::atomic<long> lookups, total;

static void planted_reload_prices()
{
	std::unique_lock writing(guard);
	std::this_thread::sleep_for(180ms); // a slow supplier
	for (long &price : prices)
		price++;
}

static long look_up(long item)
{
	std::shared_lock reading(guard);
	return prices[item % prices.size()];
}

static void serve()
{
	for (;; std::this_thread::sleep_for(1ms))
		total += look_up(lookups++);
}

static void refresh()
{
	for (;; std::this_thread::sleep_for(20ms))
		planted_reload_prices();
}

int main()
{
	for (int i = 0; i < 4; i++)
		std::thread(serve).detach();
	std::thread(refresh).detach();
	for (;;) {
		std::this_thread::sleep_for(400ms);
		std::fprintf(stderr, "%ld lookups\n", lookups.load());
	}
}
