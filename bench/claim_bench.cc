// The time to plan a claim on 5,000 DRA nodes, beside that of a plain request on the same hardware
// with a device plugin. Both clusters stay 80% full, with the same pods on the same nodes at first.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <array>
#include <random>

#include "base/clock.h"
#include "bench/figures.h"
#include "bench/steady_load.h"
#include "codec/k8s/dra.h"
#include "demo/dra_objects.h"
#include "demo/hardware.h"
#include "placement/state/device_needs.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr int kDraNodes = 5000;

enum class Asks : std::uint8_t {
  recurring,      // 16 shapes, as when jobs come from templates.
  new_sizes,      // No pod has the memory of an earlier one, so every node is scored.
  new_selectors,  // Nor does any claim have the selector of an earlier one.
};

class TwinCluster {
 public:
  explicit TwinCluster(bool has_dra) : has_dra_(has_dra) {
    const std::array topologies = {read_topology(sim::nvswitch_server()),
                                   read_topology(sim::bridged_pairs_server())};
    catalog_.upsert(decode<dra::DeviceClass>(sim::gpu_class(), "class"));
    for (int i = 0; i < kDraNodes; ++i) {
      NodeSpec node{.name = fmt::format("node-{}", i),
                    .allocatable = {has_dra ? 0 : 8, 128'000, 1LL << 40, 110},
                    .gpu_capacity = has_dra ? 0 : 8,
                    .topology = topologies.at(i % 4 == 0 ? 1 : 0)};
      if (has_dra) {
        catalog_.upsert(decode<dra::ResourceSlice>(
            sim::gpu_slice(node.name, 8, i % 4 == 0 ? "A100" : "H100"), node.name));
        node.inventory = catalog_.list_devices_on(node.name);
      }
      load_.add(std::move(node));
    }
    load_.fill([this] { return next_request(Asks::recurring); });
  }

  // The seconds that it took to build the request and to place it.
  double admit_one(Asks asks) {
    load_.end_pods_while_full();
    const Stopwatch stopwatch;
    const Request request = next_request(asks);
    load_.place({&request});
    return stopwatch.seconds();
  }

 private:
  template <class Object>
  Object decode(const sim::Manifest& manifest, const std::string& uid) {
    const JsonDocument document(manifest.json());
    Object object = std::get<Object>(decoder_.decode(manifest.kind(), document.root()));
    object.uid = uid;
    return object;
  }

  Request next_request(Asks asks) {
    const int gpus = 1 << random_() % 4;
    const std::int64_t serial = asks == Asks::recurring ? 0 : ++serial_;
    const auto cpu_milli = static_cast<std::int64_t>(1 + random_() % 4) * 1000;
    Request request{.resources = {has_dra_ ? 0 : gpus, cpu_milli * gpus, (1LL << 30) + serial, 1}};
    // A plain request can only select nodes, so it gets a new rule where a claim gets a selector.
    const std::string unwanted = fmt::format("X{}", asks == Asks::new_selectors ? serial : 0);
    if (!has_dra_) {
      request.rules.required = {{{{{"product", Requirement::Operator::not_in, {unwanted}}}}}};
      return request;
    }
    const dra::Selector selector(
        fmt::format("device.attributes['gpu.nvidia.com'].productName != '{}'", unwanted));
    const dra::DeviceRequest devices{"gpus", std::string(dra::kNvidiaDriver), {selector}, gpus};
    needs_.add_claims(request, {{.requests = {{devices}}}}, 0);
    return request;
  }

  const bool has_dra_;
  DraDecoder decoder_{"weft"};
  dra::Catalog catalog_;
  DeviceNeedsBuilder needs_{catalog_};
  std::int64_t serial_ = 0;
  std::mt19937 random_{1};
  SteadyLoad load_{random_};
};

// The two clusters take turns, so that a slow moment of the machine falls on both.
void claim_beside_plain_request(benchmark::State& state, Asks asks) {
  std::array clusters = {std::make_unique<TwinCluster>(/*has_dra=*/false),
                         std::make_unique<TwinCluster>(/*has_dra=*/true)};
  std::array<std::vector<double>, 2> seconds;
  for ([[maybe_unused]] const auto each : state) {
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      for (int pod = 0; pod < 100; ++pod) seconds.at(i).push_back(clusters.at(i)->admit_one(asks));
    }
  }
  for (const std::size_t percent : {50U, 99U}) {
    const double plain = percentile(seconds[0], percent);
    const double claim = percentile(seconds[1], percent);
    state.counters[fmt::format("p{}_plain_us", percent)] = plain * 1e6;
    state.counters[fmt::format("p{}_claim_us", percent)] = claim * 1e6;
    state.counters[fmt::format("p{}_ratio", percent)] = claim / plain;
  }
}

BENCHMARK_CAPTURE(claim_beside_plain_request, recurring, Asks::recurring)->Iterations(200);
BENCHMARK_CAPTURE(claim_beside_plain_request, new_sizes, Asks::new_sizes)->Iterations(20);
BENCHMARK_CAPTURE(claim_beside_plain_request, new_selectors, Asks::new_selectors)->Iterations(20);

}  // namespace
}  // namespace weft
