// Sleeps under a template, an anonymous namespace and an inlined method.
#include <unistd.h>

namespace
{
struct Nap {
	__attribute__((always_inline)) int operator()(int us) const
	{
		return usleep(us) + 1;
	}
};
} // namespace

namespace db
{
template <typename T> struct Queue {
	__attribute__((noinline)) int pop(T us, const char *)
	{
		return Nap()(us);
	}
};
} // namespace db

int main(int argc, char **argv)
{
	return !db::Queue<long>().pop(5000 * argc, argv[0]);
}
