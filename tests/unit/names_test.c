#include "base/alloc.h"
#include "base/names.h"
#include "tests/unit/test.h"

struct example {
	const char *given, *expected; /* NULL expects no change */
};

static void expect_cleaned(void (*add)(struct buf *, const char *, size_t),
			   const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		CLEANUP(buf_deinit) struct buf out = { 0 };
		add(&out, example->given, strlen(example->given));
		EXPECT_TEXT(buf_string(&out), example->expected ?: example->given);
	}
}

static void expect_cut(size_t (*cut)(const char *, size_t), const struct example *examples,
		       size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		AUTO_FREE char *kept =
			xstrndup(example->given, cut(example->given, strlen(example->given)));
		EXPECT_TEXT(kept, example->expected ?: example->given);
	}
}

TEST(thread_names_cannot_break_a_line)
{
	static const struct example examples[] = {
		{ "io w;1 2", "io_w:1_2" }, { "", "[unnamed]" }, { "--", "[--]" },
		{ "a\tb\n\x7f", "a?b??" },  { "---", NULL },     { "caf\xc3\xa9", NULL },
	};
	expect_cleaned(name_add_thread, examples, ARRAY_SIZE(examples));
}

TEST(frames_cannot_break_a_line)
{
	static const struct example examples[] = {
		{ "operator new", NULL }, { "La/B;::c", "La/B:::c" }, { "--", "[--]" },
		{ "", "[unknown]" },      { "stub 12", "stub_12" },   { "a 1 2.5", "a 1_2.5" },
		{ "stub 3.", "stub_3." }, { "f x.js:12", NULL },      { "f .5", NULL },
	};
	expect_cleaned(name_add_frame, examples, ARRAY_SIZE(examples));
}

TEST(only_the_argument_list_is_dropped)
{
	static const struct example examples[] = {
		{ "Oven::heat(int, char const*) const", "Oven::heat" },
		{ "fire(void (*)(int)) [clone .cold]", "fire" },
		{ "Rack<(Shelf)1>::load(int)", "Rack<(Shelf)1>::load" },
		{ "Rack<(1>2)>::load(int)", "Rack<(1>2)>::load" },
		{ "(anonymous namespace)::stir(int)", "(anonymous namespace)::stir" },
		{ "a::(anonymous namespace)::stir", NULL },
		{ "Less::operator()(int, int) const", "Less::operator()" },
		{ "Less::operator()", NULL },
		{ "my_operator()", "my_operator" },
		{ "operator<<(std::ostream&, Pot const&)", "operator<<" },
		{ "bool operator< <Pot>(Pot, Pot)", "bool operator< <Pot>" },
		{ "Handle<Pot>::operator->() const", "Handle<Pot>::operator->" },
		{ "Pot::operator[](unsigned long)", "Pot::operator[]" },
		{ "operator new(unsigned long)", "operator new" },
		{ "setup(int) const::{lambda(Pot&)#1}::operator()(Pot&) const",
		  "setup(int) const::{lambda(Pot&)#1}::operator()" },
		{ "decltype ({parm#1}()) call<F>(F)", "decltype ({parm#1}()) call<F>" },
		{ "name[abi:cxx11](int)", "name[abi:cxx11]" },
		{ "<fn(u8) -> (u8, u8) as kiln::Step>::run", NULL },
		{ "core::ptr::drop_in_place<(A, B)>", NULL },
		{ "net/http.(*Client).Do", NULL },
		{ "main.Map[go.shape.func(int) int]", NULL },
		{ "Lshop/Till;.<init>(Lshop/Cart;)V", "Lshop/Till;.<init>" },
		{ "Lshop/Till;.ring(Lshop/Ca", "Lshop/Till;.ring" },
		{ "StubRoutines (1)", NULL },
		{ "(garbage collector)", NULL },
	};
	expect_cut(name_without_arguments, examples, ARRAY_SIZE(examples));
	EXPECT_NUMBER(name_without_parentheses("Stub (1)", 8), 5);
}

TEST(offsets_are_dropped)
{
	static const struct example examples[] = {
		{ "fire+0x1f", "fire" }, { "operator++0x4", "operator+" }, { "fire+0x", NULL },
		{ "face", NULL },        { "[a.so+0x10]", NULL },
	};
	expect_cut(name_without_offset, examples, ARRAY_SIZE(examples));
}
