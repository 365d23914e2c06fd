#include "symbolize/demangle.h"

#include "base/alloc.h"
#include "tests/unit/test.h"

static void expect_names(const char *symbol, const char *short_name, const char *full_name)
{
	CLEANUP(buf_deinit) struct buf name = { 0 };
	demangle_short(&name, symbol);
	EXPECT_TEXT(buf_string(&name), short_name);
	name.size = 0;
	demangle_full(&name, symbol);
	EXPECT_TEXT(buf_string(&name), full_name ?: short_name);
}

TEST(cxx_names_lose_their_arguments_and_return_type)
{
	expect_names("_ZNK2db4Pool4takeEi", "db::Pool::take", "db::Pool::take(int) const");
	expect_names("_ZN2db3popIlEET_S1_", "db::pop<long>", "db::pop<long>(long)");
	expect_names("_ZN12_GLOBAL__N_11WclEi", "(anonymous namespace)::W::operator()",
		     "(anonymous namespace)::W::operator()(int)");
	expect_names("_Z4waitv.cold", "wait", "wait() [clone .cold]");
	expect_names("_ZdlPv@plt", "operator delete@plt", "operator delete(void*)@plt");
}

TEST(rust_names_lose_their_hashes)
{
	expect_names("_ZN3app5queue3pop17h9f3c1a7e5b2d4086E", "app::queue::pop", NULL);
	expect_names("_ZN3app5queue3pop17h9f3c1a7e5b2d4086E.llvm.1234", "app::queue::pop", NULL);
	expect_names("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h9f3c1a7e5b2d4086E",
		     "app::main::{{closure}}", NULL);
	expect_names("_RNvNtCs1234_3app5queue3pop", "app::queue::pop", NULL);
}

TEST(other_names_stay)
{
	const char *const names[] = {
		"read", "i", "_Z", "_Rxyz", "_Z99short", "main.(*T).wait", ""
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		expect_names(names[i], names[i], NULL);
}

TEST(a_name_that_doubles_without_end_stays_mangled)
{
	CLEANUP(buf_deinit) struct buf symbol = { 0 };
	buf_add_string(&symbol, "_Z1fI1AIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		buf_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
	buf_add_string(&symbol, "Evv");
	expect_names(buf_string(&symbol), symbol.data, NULL);
}
