#include "base/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include "base/clock.h"
#include "base/json_writer.h"

namespace weft::log {
namespace {

std::atomic<Level> threshold = Level::info;

}  // namespace

void set_threshold(Level level) { threshold = level; }

void write(Level level, std::string_view message, Fields fields) {
  if (level < threshold) return;
  constexpr std::array kNames = {"debug", "info", "warning", "error"};
  JsonValue line = {{"time", format_time(wall_now())},
                    {"level", kNames.at(static_cast<std::size_t>(level))},
                    {"msg", message}};
  for (const auto& [key, value] : fields) line[std::string(key)] = value;
  // One call, so that the lines of two threads cannot mix.
  std::fputs((to_text(line) + '\n').c_str(), stderr);
}

}  // namespace weft::log
