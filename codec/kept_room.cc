#include "codec/kept_room.h"

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/memory.h"

namespace weft {
namespace {

constexpr std::string_view kVersion = "1";
constexpr std::size_t kMaxBytes = 1'000'000;

}  // namespace

std::string encode_kept_room(Mending mending, const std::string& name) {
  Memory memory{.mending = std::move(mending)};
  std::string text;
  while ((text = encode_memory(memory)).size() > kMaxBytes) {
    const auto shorten = [&](auto& list) { list.resize(list.size() * kMaxBytes / text.size()); };
    shorten(memory.mending.room);
    shorten(memory.mending.broken_starts);
  }
  return to_text({{"apiVersion", "v1"},
                  {"kind", "ConfigMap"},
                  {"metadata", {{"name", name}}},
                  {"data", {{"version", kVersion}, {"room.json", text}}}});
}

Mending decode_kept_room(Json config_map) {
  const Json data = config_map["data"];
  if (data["version"].text() != kVersion) {
    throw BadInput("it has version {}, and this weft reads version {}",
                   quote(data["version"].text()), kVersion);
  }
  const JsonDocument memory(data["room.json"].text());
  return decode_memory(memory.root()).mending;
}

}  // namespace weft
