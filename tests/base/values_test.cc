#include <limits>

#include "base/csv.h"
#include "base/duration.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/sparse.h"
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
  EXPECT_EQ(format_seconds(parse_time("2025-01-02t03:04:05.9z")), "2025-01-02T03:04:05Z");
  for (const std::string_view text : {"2025-01-02", "2025-02-30T00:00:00Z", "2025-01-02T03:04:05",
                                      "10000-01-01T00:00:00Z", "infinite-future"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { parse_time(text); }), quote(text)));
  }
}

TEST(Duration, AddsItsParts) {
  EXPECT_EQ(parse_duration("1h 30m"), 90min);
  EXPECT_EQ(parse_duration("1.5D"), 36h);
  for (const std::string_view text : {"", "90", "m", "-1s", "2 fortnights", "infs", "99999w"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { parse_duration(text); }), quote(text)));
  }
}

TEST(Text, NormalizesLineEndsAndSpaces) {
  for (const char* saved : {"a é\n", "\uFEFFa é\r\n", "a\u00A0é\r", "a \u200Bé\r\r\n"}) {
    EXPECT_EQ(normalize_text(saved), "a é\n");
  }
}

TEST(Text, SplitsNothingIntoOneEmptyPart) { EXPECT_EQ(split({}, ',').size(), 1U); }

TEST(Encoding, FollowsTheByteOrderMark) {
  using namespace std::string_literals;
  for (const std::string& bytes :
       {"é😀"s, "\uFEFFé😀"s, "\xFF\xFE\xE9\0\x3D\xD8\0\xDE"s, "\xFE\xFF\0\xE9\xD8\x3D\xDE\0"s,
        "\xFF\xFE\0\0\xE9\0\0\0\0\xF6\x01\0"s}) {
    EXPECT_EQ(decode_text(bytes), "é😀");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8x\0"s), "\uFFFDx");  // Half of a surrogate pair.
  EXPECT_EQ(decode_text("\uFEFF"), "");
}

TEST(Encoding, ReadsOnlyBase64) {
  EXPECT_EQ(decode_base64("d2Vm\n dA==\n"), "weft");
  EXPECT_EQ(encode_base64("weft"), "d2VmdA==");
  for (const char* text : {"d2Vm\xFF\xFF\xFF\xFF", "d2V!", "d2VmdA==dA=="}) {
    EXPECT_EQ(refusal_of([&] { decode_base64(text); }), "it is not base64") << text;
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

TEST(Csv, ReadsOneRecord) {
  struct Case {
    std::string text;
    char separator;
    std::string cells, fault;
  };
  const std::string long_cell(3000, 'x');
  for (const auto& [text, separator, cells, fault] :
       std::vector<Case>{{"a, \"b,\"\"c\"\"\" ,\nnext", ',', "a|b,\"c\"|"},
                         {"\t\"a\nb\"\t\tc", '\t', "|a\nb||c"},
                         {"19\" rack;" + long_cell + ";b", ';', "19\" rack|" + long_cell + "|b"},
                         {"\nnext", ',', ""},
                         {"a,\"b\"c", ',', "a", "text follows its closing quote"},
                         {"a,\"b\nc", ',', "a", "its quote is never closed"},
                         {"a,b,c,d,e", ',', "a|b|c|d", "the limit is 4 columns"}}) {
    const CsvRecord record = read_csv_record(text, separator, 4);
    EXPECT_EQ(join(record.cells, "|"), cells);
    EXPECT_EQ(record.fault, fault) << text;
  }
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

TEST(Sparse, AStatedDefaultIsTheSameAsNoValue) {
  const Sparse<std::string> unset;
  const Sparse<std::string> stated(std::string("rack"));
  EXPECT_EQ(*unset, "");
  EXPECT_EQ(*stated, "rack");
  EXPECT_TRUE(Sparse(std::string()) == unset);
  EXPECT_TRUE(Sparse(std::string("rack")) == stated);
  EXPECT_FALSE(stated == unset);
}

TEST(Text, NaturalOrderComparesNumbersByValue) {
  const std::vector<std::string> sorted = {
      "",   "2",     "10",     "a",   "r",  "r-1", "r01",
      "r1", "r1-n2", "r1-n10", "r1a", "r2", "r10", "r99999999999999999999999",
      "ra"};
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    for (std::size_t j = 0; j < sorted.size(); ++j) {
      EXPECT_EQ(NaturalOrder()(sorted[i], sorted[j]), i < j) << sorted[i] << ' ' << sorted[j];
    }
  }
}

}  // namespace
}  // namespace weft
