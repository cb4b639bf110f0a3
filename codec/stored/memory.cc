#include "codec/stored/memory.h"

#include <algorithm>

#include "base/duration.h"
#include "base/json_writer.h"

namespace weft {
namespace {

std::int64_t amount(Json number) {
  return std::clamp<std::int64_t>(number.integer(), 0, kMaxAmount);
}
// Counts have a lower cap than amounts, so that their sums and products cannot overflow.
std::int64_t count(Json number) { return std::min<std::int64_t>(amount(number), 1 << 24); }

using PodsBySize = std::map<RequestMix::Size, std::int64_t>;

JsonValue encode_sizes(const PodsBySize& sizes) {
  JsonValue list = JsonValue::array();
  for (const auto& [size, pods] : sizes) {
    list.push_back({{"gpus", size.gpus},
                    {"gpuPercent", size.percent},
                    {"gpuMemoryGib", size.card_memory_gib},
                    {"cpuMilli", size.cpu_milli},
                    {"memoryBytes", size.memory_bytes},
                    {"pods", pods}});
  }
  return list;
}

PodsBySize decode_sizes(Json list) {
  PodsBySize sizes;
  for (const Json size : list.items()) {
    if (count(size["pods"]) == 0) continue;
    sizes[{amount(size["gpus"]), amount(size["gpuPercent"]), amount(size["gpuMemoryGib"]),
           amount(size["cpuMilli"]), amount(size["memoryBytes"])}] = count(size["pods"]);
  }
  return sizes;
}

JsonValue encode_constraints(const RequestMix::Constraints& constraints) {
  JsonValue out = {{"amd", constraints.vendor == GpuVendor::amd}};
  for (const Requirement& each : constraints.labels) {
    out["labels"].push_back({{"label", each.key}, {"values", each.values}});
  }
  for (const Toleration& each : constraints.tolerations) {
    out["tolerations"].push_back({{"key", each.key},
                                  {"effect", each.effect},
                                  {"value", each.value},
                                  {"anyValue", each.any_value}});
  }
  return out;
}

RequestMix::Constraints decode_constraints(Json saved) {
  RequestMix::Constraints constraints{saved["amd"].flag() ? GpuVendor::amd : GpuVendor::nvidia};
  for (const Json each : saved["labels"].items()) {
    constraints.labels.push_back(
        {.key = each["label"].string(), .values = each["values"].strings()});
  }
  for (const Json each : saved["tolerations"].items()) {
    constraints.tolerations.push_back({each["key"].string(), each["effect"].string(),
                                       each["value"].string(), each["anyValue"].flag()});
  }
  return constraints;
}

JsonValue encode_tally(const RequestMix::Tally& tally) {
  JsonValue out = {{"sizes", encode_sizes(tally.pods)}};
  for (const auto& [wanted, pods] : tally.pods_by_requirement) {
    out["choosy"].push_back(
        {{"label", wanted.key}, {"values", wanted.values}, {"sizes", encode_sizes(pods)}});
  }
  for (const auto& [constraints, pods] : tally.pods_by_constraints) {
    out["byConstraints"].push_back(
        {{"constraints", encode_constraints(constraints)}, {"sizes", encode_sizes(pods)}});
  }
  return out;
}

RequestMix::Tally decode_tally(Json tally) {
  RequestMix::Tally out{decode_sizes(tally["sizes"])};
  for (const Json each : tally["choosy"].items()) {
    out.pods_by_requirement[{.key = each["label"].string(), .values = each["values"].strings()}] =
        decode_sizes(each["sizes"]);
  }
  for (const Json each : tally["byConstraints"].items()) {
    out.pods_by_constraints[decode_constraints(each["constraints"])] = decode_sizes(each["sizes"]);
  }
  return out;
}

JsonValue encode_reservation(const SavedReservation& saved) {
  const Allocation& allocation = saved.allocation;
  const std::optional<Rank>& rank = saved.rank;
  JsonValue out = {{"gang", saved.gang},
                   {"queue", saved.queue},
                   {"controller", saved.controller},
                   {"node", saved.node},
                   {"stage", saved.stage},
                   {"gpus", allocation.resources.gpus},
                   {"cpuMilli", allocation.resources.cpu_milli},
                   {"memoryBytes", allocation.resources.memory_bytes},
                   {"others", allocation.resources.others},
                   {"cards", allocation.gpus.to_string()}};
  for (const auto& [key, taken] : allocation.slices) {
    out["slices"].push_back({{"card", key.card},
                             {"resource", key.resource},
                             {"serves", key.serves},
                             {"amount", taken}});
  }
  if (allocation.resources.gpu_parts > 0) out["gpuParts"] = allocation.resources.gpu_parts;
  for (const ClaimedDevice& each : *allocation.devices) {
    out["devices"].push_back({{"driver", each.id.driver},
                              {"pool", each.id.pool},
                              {"device", each.id.name},
                              {"isShare", each.is_share},
                              {"consumed", each.consumed}});
  }
  if (rank) {
    out["rank"] = {{"role", rank->role},
                   {"replica", rank->replica},
                   {"index", rank->index},
                   {"name", rank->name}};
  }
  if (saved.until != kNever) out["until"] = format_time(saved.until);
  return out;
}

ClaimedDevices decode_reserved_devices(Json saved) {
  ClaimedDevices devices;
  for (const Json each : saved.items()) {
    ClaimedDevice& device = devices.emplace_back();
    device.id = {each["driver"].string(), each["pool"].string(), each["device"].string()};
    device.is_share = each["isShare"].flag();
    for (const auto& [name, taken] : each["consumed"].members()) {
      device.consumed.emplace(name, amount(taken));
    }
  }
  return devices;
}

SavedReservation decode_reservation(Json saved) {
  SavedReservation out{saved["gang"].string(), saved["queue"].string(),
                       saved["controller"].string(), saved["node"].string()};
  out.allocation.resources = {count(saved["gpus"]), amount(saved["cpuMilli"]),
                              amount(saved["memoryBytes"]), 1};
  out.allocation.gpus = GpuSet::parse(saved["cards"].text()).value_or(GpuSet());
  out.stage = static_cast<int>(count(saved["stage"]));
  out.until = saved["until"] ? parse_time(saved["until"].text()) : kNever;
  for (const auto& [name, taken] : saved["others"].members()) {
    // An earlier release counted claims under names of this form too, which no node offers.
    if (amount(taken) == 0 || name.ends_with(" through DRA")) continue;
    out.allocation.resources.others.emplace(name, amount(taken));
  }
  out.allocation.resources.gpu_parts = amount(saved["gpuParts"]);
  out.allocation.devices = decode_reserved_devices(saved["devices"]);
  for (const Json slice : saved["slices"].items()) {
    const auto card = static_cast<GpuIndex>(amount(slice["card"]));
    if (card >= kMaxGpusPerNode || amount(slice["amount"]) == 0) continue;
    out.allocation.slices[{card, slice["resource"].string(), slice["serves"].flag()}] =
        amount(slice["amount"]);
  }
  if (const Json rank = saved["rank"]) {
    out.rank = {rank["role"].string(), amount(rank["replica"]), amount(rank["index"]),
                rank["name"].string()};
  }
  return out;
}

JsonValue encode_saved_terms(const Terms& terms) {
  JsonValue out = {{"queue", terms.queue},
                   {"costCenter", terms.cost_center},
                   {"preemptible", terms.preemptible},
                   {"scavenger", terms.scavenger},
                   {"boundAt", format_time(terms.bound_at)}};
  if (terms.runtime) out["runtime"] = format_duration(*terms.runtime);
  return out;
}

Terms decode_saved_terms(Json saved) {
  Terms terms{.queue = saved["queue"].string(),
              .cost_center = saved["costCenter"].string(),
              .preemptible = saved["preemptible"].flag(true),
              .bound_at = parse_time(saved["boundAt"].text()),
              .scavenger = saved["scavenger"].flag()};
  if (saved["runtime"]) terms.runtime = parse_duration(saved["runtime"].text());
  return terms;
}

// Leaves the key out if there are no times.
void encode_times(const std::map<std::string, Time>& times, const char* key, JsonValue& out) {
  for (const auto& [name, time] : times) out[key][name] = format_time(time);
}

std::map<std::string, Time> decode_times(Json saved) {
  std::map<std::string, Time> times;
  for (const auto& [name, time] : saved.members()) times.emplace(name, parse_time(time.text()));
  return times;
}

void encode_moves(const MoveLog& moves, JsonValue& out) {
  for (const auto& [uid, move] : moves.pending) {
    out["moves"].push_back(
        {{"pod", uid}, {"controller", move.controller}, {"at", format_time(move.at)}});
  }
  for (const auto& [uid, at] : moves.replacements) {
    out["movedPods"].push_back({{"pod", uid}, {"at", format_time(at)}});
  }
}

MoveLog decode_moves(Json memory) {
  MoveLog moves;
  for (const Json each : memory["moves"].items()) {
    moves.pending[each["pod"].string()] = {each["controller"].string(),
                                           parse_time(each["at"].text())};
  }
  for (const Json each : memory["movedPods"].items()) {
    moves.replacements[each["pod"].string()] = parse_time(each["at"].text());
  }
  return moves;
}

void encode_runtimes(const RuntimeHistory& runtimes, JsonValue& out) {
  for (const auto& [group, mean] : runtimes.means()) {
    out["runtimes"].push_back({{"group", group.first},
                               {"gpus", group.second},
                               {"meanMilliseconds", mean.runtime.count()},
                               {"lastRun", mean.last_run},
                               {"repeated", mean.is_repeated}});
  }
}

RuntimeHistory decode_runtimes(Json memory) {
  constexpr Duration kLongestMean = std::chrono::years(100);
  RuntimeHistory::Means means;
  for (const Json each : memory["runtimes"].items()) {
    means[{each["group"].string(), each["gpus"].integer()}] = {
        std::min(Duration(amount(each["meanMilliseconds"])), kLongestMean), amount(each["lastRun"]),
        each["repeated"].flag()};
  }
  return RuntimeHistory(std::move(means));
}

}  // namespace

std::string encode_memory(const Memory& memory) {
  JsonValue out = {{"arrivals", memory.arrivals}};
  if (memory.mix) {
    out["mix"] = {{"seen", encode_tally(memory.mix->seen)},
                  {"published", encode_tally(memory.mix->published)},
                  {"unpublished", memory.mix->unpublished}};
  }
  if (memory.recent_use) out["borrowedGpuHours"] = *memory.recent_use;
  for (const SavedReservation& saved : memory.recovery.reservations) {
    out["keptRoom"].push_back(encode_reservation(saved));
  }
  for (const std::string& start : memory.recovery.partial_binds) {
    out["brokenStarts"].push_back(start);
  }
  if (!memory.recovery.grown_gangs.empty()) out["grownGangs"] = memory.recovery.grown_gangs;
  encode_moves(memory.recovery.moves, out);
  encode_times(memory.recovery.idle_replacements, "idleReplacements", out);
  encode_runtimes(memory.runtimes, out);
  encode_times(memory.lapsed_until, "lapsedUntil", out);
  if (!memory.reclaimers.empty()) out["reclaimers"] = memory.reclaimers;
  for (const auto& [day, hours] : memory.daily_use) out["gpuHoursByDay"][format_time(day)] = hours;
  if (!memory.terms.empty()) {
    std::map<std::string, JsonValue> in_order;
    for (const auto& [uid, terms] : memory.terms) in_order[uid] = encode_saved_terms(terms);
    out["terms"] = JsonValue::object_t(in_order.begin(), in_order.end());
  }
  return to_text(out);
}

Memory decode_memory(Json memory) {
  Memory out{.arrivals = memory["arrivals"].strings()};
  if (const Json mix = memory["mix"]) {
    out.mix = {decode_tally(mix["seen"]), decode_tally(mix["published"]),
               count(mix["unpublished"])};
  }
  if (const Json recent = memory["borrowedGpuHours"]) {
    out.recent_use.emplace();
    for (const auto& [queue, hours] : recent.members()) {
      out.recent_use->emplace(queue, std::max(hours.number(), 0.0));
    }
  }
  for (const Json saved : memory["keptRoom"].items()) {
    out.recovery.reservations.push_back(decode_reservation(saved));
  }
  out.recovery.partial_binds = memory["brokenStarts"].strings();
  for (const auto& [gang, running] : memory["grownGangs"].members()) {
    out.recovery.grown_gangs.emplace(gang, static_cast<int>(count(running)));
  }
  for (const auto& [day, by_queue] : memory["gpuHoursByDay"].members()) {
    HoursByQueue& its = out.daily_use[std::chrono::floor<std::chrono::days>(parse_time(day))];
    for (const auto& [queue, hours] : by_queue.members()) {
      its.emplace(queue, std::max(hours.number(), 0.0));
    }
  }
  out.recovery.moves = decode_moves(memory);
  out.recovery.idle_replacements = decode_times(memory["idleReplacements"]);
  out.runtimes = decode_runtimes(memory);
  out.reclaimers = memory["reclaimers"].strings();
  for (const auto& [uid, terms] : memory["terms"].members()) {
    out.terms.emplace(uid, decode_saved_terms(terms));
  }
  out.lapsed_until = decode_times(memory["lapsedUntil"]);
  return out;
}

}  // namespace weft
