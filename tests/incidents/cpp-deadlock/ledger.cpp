// A ledger with one mutex for its accounts and one for its journal.
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>
using namespace std::chrono_literals;

static std::mutex accounts, journal;
static long balance, entries;

static void planted_transfer()
{
	std::lock_guard first(accounts);
	std::this_thread::sleep_for(20ms);
	std::lock_guard second(journal);
	balance++, entries++;
}

static void planted_audit()
{
	std::lock_guard first(journal);
	std::this_thread::sleep_for(20ms);
	std::lock_guard second(accounts);
	entries += balance;
}

static void report()
{
	for (;;) {
		std::this_thread::sleep_for(400ms);
		std::fputs("alive\n", stderr);
	}
}

int main()
{
	std::thread(report).detach();
	std::thread teller([] {
		for (int i = 0; i < 10; i++)
			planted_transfer();
	});
	std::thread auditor([] {
		for (int i = 0; i < 10; i++)
			planted_audit();
	});
	teller.join();
	auditor.join();
	std::printf("%ld entries\n", entries);
}
