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

std::string encode_kept_room(std::vector<KeptRoom> room, const std::string& name) {
  Memory memory{.kept_room = std::move(room)};
  std::string text;
  while ((text = encode_memory(memory)).size() > kMaxBytes) {
    memory.kept_room.resize(memory.kept_room.size() * kMaxBytes / text.size());
  }
  return to_text({{"apiVersion", "v1"},
                  {"kind", "ConfigMap"},
                  {"metadata", {{"name", name}}},
                  {"data", {{"version", kVersion}, {"room.json", text}}}});
}

std::vector<KeptRoom> decode_kept_room(Json config_map) {
  const Json data = config_map["data"];
  if (data["version"].text() != kVersion) {
    throw BadInput("it has version {}, and this weft reads version {}",
                   quote(data["version"].text()), kVersion);
  }
  const JsonDocument memory(data["room.json"].text());
  return decode_memory(memory.root()).kept_room;
}

}  // namespace weft
