#include "codec/k8s/writes.h"

#include "base/json.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

std::string note_for(const std::string& text) {
  const JsonDocument event(encode_event({.name = "p", .text = text}, "weft-0", Time()));
  return event.root()["note"].string();
}

TEST(Event, KeepsNamesAsText) {
  EXPECT_EQ(note_for("\"<b>%s{}\n\x1b]0;t\x07\u200F\xFF"), R"("<b>%s{}\x0a\x1b]0;t\x07\u200f\xff)");
}

TEST(Event, StaysWithinTheLimitOfTheApiServer) {
  for (const char filler : {'a', '\n', '\xFF', '\xC3'}) {
    const std::string note = note_for(std::string(5000, filler));
    EXPECT_GT(note.size(), 800);
    EXPECT_LE(note.size(), 1024);
  }
}

}  // namespace
}  // namespace weft
