#include <limits>

#include "base/duration.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/table.h"
#include "base/text.h"
#include "base/time.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Quantity, ReadsEveryForm) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  struct Case {
    std::string_view text;
    std::int64_t whole, milli;
  };
  for (const auto& [text, whole, milli] :
       std::initializer_list<Case>{{"2", 2, 2000},
                                   {"+1.", 1, 1000},
                                   {".5", 1, 500},
                                   {"1500m", 2, 1500},
                                   {"1k", 1000, 1'000'000},
                                   {"1E3", 1000, 1'000'000},
                                   {"1e-2", 1, 10},
                                   {"1n", 1, 1},
                                   {"0", 0, 0},
                                   {"-2", -2, -2000},
                                   {"1.5Gi", 3LL << 29, 3000LL << 29},
                                   {"1E", 1'000'000'000'000'000'000, kMost},
                                   {"9Ei", kMost, kMost},
                                   {"1e999999999", kMost, kMost},
                                   {"0.1000000000000000000001", 1, 101}}) {
    EXPECT_EQ(parse_quantity(text), whole) << text;
    EXPECT_EQ(parse_milli_quantity(text), milli) << text;
  }
}

TEST(Quantity, RefusesTheRest) {
  for (const std::string_view text :
       {"", ".", "1K", "1 ", "Gi", "1GiB", "1e", "1e1.5", "--1", "1.2.3"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { parse_quantity(text); }), "is not a quantity")) << text;
  }
}

TEST(Time, ReadsAndWritesRfc3339) {
  EXPECT_EQ(format_time(parse_time("2025-01-02T03:04:05Z")), "2025-01-02T03:04:05.000000Z");
  EXPECT_EQ(format_time(parse_time("2025-01-02T03:04:05.678901+02:00")),
            "2025-01-02T01:04:05.678000Z");
  EXPECT_TRUE(mentions(refusal_of([] { parse_time("2025-01-02"); }), "is not a time"));
}

TEST(Duration, AddsItsParts) {
  EXPECT_EQ(parse_duration("1h 30m"), 90min);
  EXPECT_EQ(parse_duration("1.5D"), 36h);
  for (const std::string_view text : {"", "90", "m", "-1s", "2 fortnights", "infs", "99999w"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { parse_duration(text); }), quote(text)));
  }
}

TEST(Text, NormalizesSavedFiles) {
  using namespace std::string_view_literals;
  for (const std::string_view saved : {"a é\n"sv, "\uFEFFa é\r\n"sv, "a\u00A0é\r"sv,
                                       "\xFF\xFE"
                                       "a\0 \0\xE9\0\r\0\n\0"sv,
                                       "\0a\0 \0\xE9\0\n"sv}) {
    EXPECT_EQ(normalize_text(saved), "a é\n");
  }
}

TEST(Text, KeepsUsersTextHarmless) {
  EXPECT_EQ(quote("a\x1b[2J\n"), R"("a\x1b[2J\x0a")");
  EXPECT_EQ(clip("aé", 2), "a");
  EXPECT_EQ(format_table({{"A", "B"}, {"x\ty", "z"}}), "A        B\nx\\x09y   z\n");
}

TEST(Text, SpellsOutAllThatIsNotPlainToSee) {
  for (const auto& [text, shown] : std::initializer_list<std::pair<std::string, std::string>>{
           {"é 燎 👨\u200D🎨", "é 燎 👨\u200D🎨"},
           {"\u009B2J", "\\u009b2J"},
           {"a\u200Fb\u2028", "a\\u200fb\\u2028"},
           {"\xFF \xC3", "\\xff \\xc3"},
           {"\xC0\x9B", "\\xc0\\x9b"},  // An escape, spelled too long.
           {"\xED\xA0\xBD", "\\xed\\xa0\\xbd"}}) {
    EXPECT_EQ(printable(text), shown);
    EXPECT_EQ(printable(shown), shown);
  }
  EXPECT_EQ(format_table({{"é", "x"}, {"ab", "y"}}), "é    x\nab   y\n");
}

TEST(Csv, HoldsNoFormula) {
  for (const auto& [cell, written] :
       std::initializer_list<std::pair<std::string, std::string>>{{"=1", "'=1"},
                                                                  {" +1", "' +1"},
                                                                  {"\t-1", "\\x09-1"},
                                                                  {"＝1", "'＝1"},
                                                                  {"a;@b;c", "a;'@b;c"},
                                                                  {"a;\"=b", "\"a;'\"\"=b\""},
                                                                  {"a-1,=b", "\"a-1,=b\""}}) {
    EXPECT_EQ(format_csv({{cell}}), written + '\n');
  }
}

TEST(Json, MissingIsEmptyAndWrongTypesAreNamed) {
  const JsonDocument document(R"({"a": {"b": [1, "x"]}, "none": null})");
  const Json root = document.root();
  EXPECT_EQ(root["a"]["b"].items().at(1).text(), "x");
  EXPECT_EQ(root["none"]["deeper"].integer(7), 7);
  EXPECT_EQ(refusal_of([&] { root["a"]["b"].text(); }), R"("b": expected a string, found [1,"x"])");
}

TEST(Json, RefusesBrokenAndBottomlessText) {
  for (const std::string& text : {std::string(), std::string("{"), std::string("\"\xFF\""),
                                  std::string(100'000, '[') + std::string(100'000, ']')}) {
    EXPECT_TRUE(mentions(refusal_of([&] { const JsonDocument document(text); }), "not valid JSON"));
  }
}

}  // namespace
}  // namespace weft
