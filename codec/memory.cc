#include "codec/memory.h"

#include <algorithm>

#include "base/json_writer.h"

namespace weft {
namespace {

std::int64_t amount(Json number) {
  return std::clamp<std::int64_t>(number.integer(), 0, kMaxAmount);
}
// So that sums and products of them stay in range.
std::int64_t count(Json number) { return std::min<std::int64_t>(amount(number), 1 << 24); }

JsonValue encode_shapes(const RequestMix::ByShape& shapes) {
  JsonValue list = JsonValue::array();
  for (const auto& [needs, pods] : shapes) {
    list.push_back(
        {{"gpus", needs[0]}, {"cpuMilli", needs[1]}, {"memoryBytes", needs[2]}, {"pods", pods}});
  }
  return list;
}

RequestMix::ByShape decode_shapes(Json list) {
  RequestMix::ByShape shapes;
  for (const Json shape : list.items()) {
    shapes[{amount(shape["gpus"]), amount(shape["cpuMilli"]), amount(shape["memoryBytes"])}] =
        count(shape["pods"]);
  }
  return shapes;
}

JsonValue encode_room(const KeptRoom& room) {
  const auto& [claim, stage, rank, until] = room.vacancy;
  JsonValue out = {{"gang", room.gang},
                   {"queue", room.queue},
                   {"controller", room.controller},
                   {"node", room.node},
                   {"stage", stage},
                   {"gpus", claim.resources.gpus},
                   {"cpuMilli", claim.resources.cpu_milli},
                   {"memoryBytes", claim.resources.memory_bytes},
                   {"others", claim.resources.others},
                   {"cards", claim.gpus.to_string()}};
  for (const auto& [key, taken] : claim.slices) {
    out["slices"].push_back({{"card", key.card},
                             {"resource", key.resource},
                             {"serves", key.serves},
                             {"amount", taken}});
  }
  if (rank) {
    out["rank"] = {{"role", rank->role},
                   {"replica", rank->replica},
                   {"index", rank->index},
                   {"name", rank->name}};
  }
  if (until != kNever) out["until"] = format_time(until);
  return out;
}

KeptRoom decode_room(Json room) {
  Vacancy vacancy;
  vacancy.claim.resources = {count(room["gpus"]), amount(room["cpuMilli"]),
                             amount(room["memoryBytes"]), 1};
  vacancy.claim.gpus = GpuSet::parse(room["cards"].text()).value_or(GpuSet());
  vacancy.stage = static_cast<int>(count(room["stage"]));
  vacancy.until = room["until"] ? parse_time(room["until"].text()) : kNever;
  for (const auto& [name, taken] : room["others"].members()) {
    if (amount(taken) > 0) vacancy.claim.resources.others.emplace(name, amount(taken));
  }
  for (const Json slice : room["slices"].items()) {
    const auto card = static_cast<GpuIndex>(amount(slice["card"]));
    if (card >= kMaxGpusPerNode || amount(slice["amount"]) == 0) continue;
    vacancy.claim.slices[{card, slice["resource"].string(), slice["serves"].flag()}] =
        amount(slice["amount"]);
  }
  if (const Json rank = room["rank"]) {
    vacancy.rank = {rank["role"].string(), amount(rank["replica"]), amount(rank["index"]),
                    rank["name"].string()};
  }
  return {room["gang"].string(), room["queue"].string(), room["controller"].string(),
          room["node"].string(), std::move(vacancy)};
}

}  // namespace

std::string encode_memory(const Memory& memory) {
  JsonValue out = {{"arrivals", memory.arrivals}};
  if (memory.mix) {
    out["mix"] = {{"seen", encode_shapes(memory.mix->seen)},
                  {"published", encode_shapes(memory.mix->published)},
                  {"unpublished", memory.mix->unpublished}};
  }
  if (memory.recent_use) out["borrowedGpuHours"] = *memory.recent_use;
  for (const KeptRoom& room : memory.kept_room) out["keptRoom"].push_back(encode_room(room));
  for (const auto& [gang, until] : memory.lapsed_until) {
    out["lapsedUntil"][gang] = format_time(until);
  }
  return to_text(out);
}

Memory decode_memory(Json memory) {
  Memory out{.arrivals = memory["arrivals"].strings()};
  if (const Json mix = memory["mix"]) {
    out.mix = {decode_shapes(mix["seen"]), decode_shapes(mix["published"]),
               count(mix["unpublished"])};
  }
  if (const Json recent = memory["borrowedGpuHours"]) {
    out.recent_use.emplace();
    for (const auto& [queue, hours] : recent.members()) {
      out.recent_use->emplace(queue, std::max(hours.number(), 0.0));
    }
  }
  for (const Json room : memory["keptRoom"].items()) out.kept_room.push_back(decode_room(room));
  for (const auto& [gang, until] : memory["lapsedUntil"].members()) {
    out.lapsed_until.emplace(gang, parse_time(until.text()));
  }
  return out;
}

}  // namespace weft
