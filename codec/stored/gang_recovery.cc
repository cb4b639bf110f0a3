#include "codec/stored/gang_recovery.h"

#include <iterator>

#include "codec/stored/envelope.h"
#include "codec/stored/memory.h"

namespace weft {
namespace {

constexpr std::string_view kRecoveryVersion = "1";
constexpr std::size_t kMaxBytes = 1'000'000;

}  // namespace

std::string encode_gang_recovery(GangRecovery recovery, const std::string& name) {
  Memory memory{.recovery = std::move(recovery)};
  std::string text;
  while ((text = encode_memory(memory)).size() > kMaxBytes) {
    const auto shorten = [&](auto& list) { list.resize(list.size() * kMaxBytes / text.size()); };
    shorten(memory.recovery.reservations);
    shorten(memory.recovery.partial_binds);
    const auto shorten_map = [&](auto& map) {
      const auto kept = static_cast<std::ptrdiff_t>(map.size() * kMaxBytes / text.size());
      map.erase(std::next(map.begin(), kept), map.end());
    };
    shorten_map(memory.recovery.grown_gangs);
    shorten_map(memory.recovery.moves.pending);
    shorten_map(memory.recovery.moves.replacements);
    shorten_map(memory.recovery.idle_replacements);
  }
  return to_text(
      make_config_map({{"name", name}}, {{"version", kRecoveryVersion}, {"room.json", text}}));
}

GangRecovery decode_gang_recovery(Json config_map) {
  const Json data = config_map["data"];
  check_version(data, kRecoveryVersion);
  const JsonDocument memory(data["room.json"].text());
  return decode_memory(memory.root()).recovery;
}

}  // namespace weft
