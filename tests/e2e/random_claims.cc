#include "tests/e2e/random_claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/json_writer.h"
#include "base/quantity.h"

namespace weft {
namespace {

constexpr std::array kRandomModels = {"NVIDIA A100", "NVIDIA H100", "Tesla T4"};
constexpr std::string_view kOwnAttributes = "device.attributes['gpu.nvidia.com']";

std::string gib(int amount) { return fmt::format("{}Gi", amount); }

sim::Manifest make_claim(const std::string& name, JsonValue devices) {
  return sim::Manifest(to_text({{"apiVersion", "resource.k8s.io/v1"},
                                {"kind", "ResourceClaim"},
                                {"metadata", {{"name", name}, {"namespace", "default"}}},
                                {"spec", {{"devices", std::move(devices)}}}}));
}

}  // namespace

RandomClaim::RandomClaim(unsigned seed)
    : random_(seed),
      name_(fmt::format("case-{}", seed)),
      has_shares_(one_in(random_, 4)),
      counter_(!has_shares_ && one_in(random_, 3) ? pick(random_, 4, 9) : 0) {
  int counter_left = counter_;
  for (int i = 0, count = pick(random_, 2, 8); i < count; ++i) {
    Device& device = devices_.emplace_back(
        Device{fmt::format("gpu-{}", i), pick_from(random_, kRandomModels), pick(random_, -1, 2),
               pick(random_, 9, 11), 20 * pick(random_, 1, 4), one_in(random_, 8),
               has_shares_ && !one_in(random_, 3), counter_ > 0 ? pick(random_, 1, 3) : 0});
    device.is_taken = one_in(random_, 5) && device.counter <= counter_left;
    counter_left -= device.is_taken ? device.counter : 0;
  }
  for (int i = 0, count = pick(random_, 1, 3); i < count; ++i) {
    std::vector<Request>& alternatives = requests_.emplace_back();
    const int choices = one_in(random_, 3) ? pick(random_, 2, 3) : 1;
    for (int j = 0; j < choices; ++j) {
      alternatives.push_back(
          draw_request(choices == 1 ? fmt::format("r{}", i) : fmt::format("r{}/a{}", i, j)));
    }
  }
  const auto wants_all = std::ranges::any_of(requests_, [](const auto& alternatives) {
    return std::ranges::count(alternatives, 0, &Request::count) > 0;
  });
  // kube-scheduler gives up on all alternatives once a request for all devices breaks a constraint.
  matches_numa_ = !wants_all && one_in(random_, 3);
  has_distinct_models_ = !wants_all && !matches_numa_ && one_in(random_, 4);
}

RandomClaim::Request RandomClaim::draw_request(std::string name) {
  Request request{std::move(name)};
  for (int i = pick(random_, 0, 3) / 2; i > 0; --i) request.selectors.push_back(draw_selector(0));
  // Releases differ on whether one request may get two shares of one device.
  if (!has_shares_) request.count = one_in(random_, 10) ? 0 : std::max(pick(random_, -1, 3), 1);
  if (has_shares_ || one_in(random_, 6)) request.memory_gib = 5 * pick(random_, 0, 9);
  request.tolerates = one_in(random_, 3);
  return request;
}

RandomClaim::Selector RandomClaim::draw_selector(int depth) {
  const std::string model = pick_from(random_, kRandomModels);
  const int number = pick(random_, 0, 2);
  const auto on = [](std::string_view text) {
    return fmt::format(fmt::runtime(text), kOwnAttributes);
  };
  const std::vector<Selector> leaves = {
      {on("{}.productName == '") + model + '\'', [=](auto& it) { return it.model == model; }},
      {on("{}['productName'] != \"") + model + '"', [=](auto& it) { return it.model != model; }},
      {on("{}.productName.lowerAscii().matches('^nvidia [ah]1')"),
       [](auto& it) { return it.model[0] == 'N'; }},
      {on("{}.productName.endsWith('T4')"), [](auto& it) { return it.model[0] == 'T'; }},
      {on("{}.productName in ['Tesla T4', '") + model + "']",
       [=](auto& it) { return it.model[0] == 'T' || it.model == model; }},
      {on("int({}.productName.substring(7, 8) == '4' ? '4' : '1') > 2"),
       [](auto& it) { return it.model[0] == 'T'; }},
      {on("has({0}.numaNode) && {0}.numaNode >= ") + std::to_string(number),
       [=](auto& it) { return it.numa >= number; }},
      {on("({0}.numaNode < 1 || !('numaNode' in {0}))"), [](auto& it) { return it.numa < 1; }},
      {on("{}.driverVersion.isGreaterThan(semver('") + std::to_string(9 + number) + ".2.0-rc.1'))",
       [=](auto& it) { return it.major >= 9 + number; }},
      {on("cel.bind(it, {}, it.driverVersion.major() != 10)"),
       [](auto& it) { return it.major != 10; }},
      {on("{}.driverVersion != '10.2.0'"), [](auto&) { return true; }},
      {on("{}.productName == 100"), [](auto&) { return false; }},
      {"device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40960Mi')) >= 0",
       [](auto& it) { return it.memory_gib >= 40; }},
      {"'other.io' in device.attributes || device.driver.startsWith('gpu.')",
       [](auto&) { return true; }},
      {"!('other.io' in device.attributes)", [](auto&) { return true; }},
  };
  if (depth == 2 || !one_in(random_, 3)) return pick_from(random_, leaves);
  const Selector left = draw_selector(depth + 1);
  const Selector right = draw_selector(depth + 1);
  if (one_in(random_, 2)) {
    return {fmt::format("({}) || ({})", left.text, right.text),
            [=](auto& it) { return left.accepts(it) || right.accepts(it); }};
  }
  return {fmt::format("({}) && !({})", left.text, right.text),
          [=](auto& it) { return left.accepts(it) && !right.accepts(it); }};
}

sim::Manifest RandomClaim::slice() const {
  JsonValue spec = {{"driver", kDriver},
                    {"nodeName", name_},
                    {"pool", {{"name", name_}, {"generation", 1}, {"resourceSliceCount", 1}}}};
  if (counter_ > 0) {
    spec["sharedCounters"][0] = {{"name", "card"},
                                 {"counters", {{"slices", {{"value", std::to_string(counter_)}}}}}};
  }
  // kube-scheduler 1.34 checks a request's Nth device against the capacity of the slice's Nth too.
  // So the slice starts with large devices, which the DeviceClass does not select.
  for (std::size_t i = 0; i < devices_.size() + 3; ++i) {
    spec["devices"].push_back({{"name", fmt::format("spacer-{}", i)},
                               {"capacity", {{"memory", {{"value", gib(1000)}}}}}});
  }
  for (const Device& device : devices_) {
    JsonValue out = {{"name", device.name}};
    out["attributes"]["productName"]["string"] = device.model;
    out["attributes"]["gpu.nvidia.com/driverVersion"]["version"] =
        fmt::format("{}.2.0", device.major);
    if (device.numa >= 0) out["attributes"]["numaNode"]["int"] = device.numa;
    out["capacity"]["memory"]["value"] = gib(device.memory_gib);
    if (device.is_tainted) out["taints"][0] = {{"key", "xid"}, {"effect", "NoSchedule"}};
    if (device.is_shareable) {
      out["allowMultipleAllocations"] = true;
      out["capacity"]["memory"]["requestPolicy"] = {
          {"default", gib(10)}, {"validRange", {{"min", gib(10)}, {"step", gib(10)}}}};
    }
    if (device.counter > 0) {
      out["consumesCounters"][0] = {
          {"counterSet", "card"},
          {"counters", {{"slices", {{"value", std::to_string(device.counter)}}}}}};
    }
    spec["devices"].push_back(std::move(out));
  }
  return sim::Manifest(to_text({{"apiVersion", "resource.k8s.io/v1"},
                                {"kind", "ResourceSlice"},
                                {"metadata", {{"name", name_}}},
                                {"spec", std::move(spec)}}));
}

sim::Manifest RandomClaim::claim() const {
  const auto encode = [](const Request& request) {
    JsonValue out = {{"deviceClassName", kDriver}};
    for (const Selector& each : request.selectors) {
      out["selectors"].push_back({{"cel", {{"expression", each.text}}}});
    }
    if (request.count == 0) out["allocationMode"] = "All";
    if (request.count > 0) out["count"] = request.count;
    if (request.memory_gib > 0) out["capacity"]["requests"]["memory"] = gib(request.memory_gib);
    if (request.tolerates) out["tolerations"][0] = {{"key", "xid"}, {"operator", "Exists"}};
    return out;
  };
  JsonValue devices;
  for (const std::vector<Request>& alternatives : requests_) {
    JsonValue out = {{"name", alternatives.front().name.substr(0, 2)}};
    for (const Request& each : alternatives) {
      if (alternatives.size() == 1) {
        out["exactly"] = encode(each);
        continue;
      }
      out["firstAvailable"].push_back(encode(each));
      out["firstAvailable"].back()["name"] = each.name.substr(3);
    }
    devices["requests"].push_back(std::move(out));
  }
  if (matches_numa_) devices["constraints"][0]["matchAttribute"] = "gpu.nvidia.com/numaNode";
  if (has_distinct_models_) {
    devices["constraints"][0]["distinctAttribute"] = "gpu.nvidia.com/productName";
  }
  return make_claim(name_, std::move(devices));
}

sim::Manifest RandomClaim::rival() const {
  JsonValue devices;
  devices["requests"][0] = {{"name", "r"}, {"exactly", {{"deviceClassName", kDriver}}}};
  return make_claim("rival-of-" + name_, std::move(devices));
}

std::string RandomClaim::rivals_allocation() const {
  JsonValue results = JsonValue::array();
  for (const Device& device : devices_) {
    if (!device.is_taken) continue;
    results.push_back(
        {{"request", "r"}, {"driver", kDriver}, {"pool", name_}, {"device", device.name}});
    if (!device.is_shareable) continue;
    results.back()["shareID"] = fmt::format("{:08x}-0000-4000-a000-{:012x}", results.size(),
                                            std::hash<std::string>()(name_) >> 16U);
    results.back()["consumedCapacity"]["memory"] = gib(device.memory_gib / 2);
  }
  return to_text({{"status", {{"allocation", {{"devices", {{"results", std::move(results)}}}}}}}});
}

bool RandomClaim::Request::selects(const Device& device) const {
  return memory_gib <= device.memory_gib &&
         std::ranges::all_of(selectors, [&](const Selector& each) { return each.accepts(device); });
}

const RandomClaim::Device& RandomClaim::find_device(Json result) const {
  return devices_.at(static_cast<std::size_t>(result["device"].text().back() - '0'));
}

std::string RandomClaim::judge_request(const std::vector<Request>& alternatives,
                                       Json results) const {
  int alternatives_met = 0;
  for (const Request& request : alternatives) {
    int count = 0;
    for (const Json result : results.items()) {
      if (result["request"].text() != request.name) continue;
      const Device& device = find_device(result);
      ++count;
      if (!request.selects(device)) return request.name + " does not select " + device.name;
      if (device.is_tainted && !request.tolerates) return device.name + " is tainted";
      const std::string share =
          device.is_shareable ? gib(std::max((request.memory_gib + 9) / 10, 1) * 10) : "";
      if (result["consumedCapacity"]["memory"].text() != share) {
        return device.name + " has a wrong share";
      }
    }
    const auto selected =
        std::ranges::count_if(devices_, [&](auto& it) { return request.selects(it); });
    if (count > 0 && count != (request.count == 0 ? selected : request.count)) {
      return request.name + " has a wrong count";
    }
    alternatives_met += count > 0 ? 1 : 0;
  }
  return alternatives_met == 1 ? "" : alternatives.front().name + " is not met exactly once";
}

std::string RandomClaim::judge(Json results) const {
  for (const std::vector<Request>& alternatives : requests_) {
    if (std::string fault = judge_request(alternatives, results); !fault.empty()) return fault;
  }
  std::map<std::string, std::int64_t> bytes_left;
  int counter_left = counter_;
  for (const Device& device : devices_) {
    const int gib_left = device.is_shareable ? device.memory_gib / 2 : 0;
    bytes_left[device.name] = std::int64_t{device.is_taken ? gib_left : device.memory_gib} << 30;
    counter_left -= device.is_taken ? device.counter : 0;
  }
  std::set<int> numa_nodes;
  std::set<std::string> models;
  for (const Json result : results.items()) {
    const Device& device = find_device(result);
    bytes_left[device.name] -= device.is_shareable
                                   ? parse_quantity(result["consumedCapacity"]["memory"].text())
                                   : std::int64_t{device.memory_gib} << 30;
    counter_left -= device.counter;
    if (bytes_left[device.name] < 0 || counter_left < 0) return device.name + " is not free";
    numa_nodes.insert(device.numa);
    if (!models.insert(device.model).second && has_distinct_models_) return "a model is repeated";
  }
  const bool is_on_one_numa_node = numa_nodes.size() == 1 && !numa_nodes.contains(-1);
  return matches_numa_ && !is_on_one_numa_node ? "the NUMA nodes do not match" : "";
}

}  // namespace weft
