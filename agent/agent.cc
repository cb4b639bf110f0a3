#include "agent/agent.h"

#include <thread>

#include "agent/allocator.h"
#include "agent/metrics.h"
#include "agent/publisher.h"

namespace weft {
namespace {

std::map<std::string, HttpServer::Handler> list_agent_routes(const std::string& node,
                                                             const Hardware& hardware,
                                                             const UtilizationMeter& meter) {
  constexpr const char* kText = "text/plain; version=0.0.4; charset=utf-8";
  const auto health = [&](std::string_view) {
    return hardware.is_stuck() ? HttpReply{503, "a call to the driver does not return\n", kText}
                               : HttpReply{200, "ok\n", kText};
  };
  const auto metrics = [&](std::string_view) {
    const auto inventory = hardware.inventory();
    return HttpReply{
        200, format_agent_metrics(node, inventory ? inventory->topology : Topology(), meter.read()),
        kText};
  };
  return {{"/healthz", health}, {"/metrics", metrics}};
}

}  // namespace

void run_agent(const AgentOptions& options, const std::stop_token& stop) {
  const bool allocates = options.hardware.mode == AgentMode::allocate;
  log::info("starting", {{"node", options.node}, {"mode", allocates ? "allocate" : "discover"}});
  NodeApi api(options.cluster, options.node);
  Hardware hardware(options.hardware);
  UtilizationMeter meter(options.idle_after);
  std::optional<HttpServer> server;
  if (options.metrics_address) {
    server.emplace(HttpServer::Options{.address = *options.metrics_address,
                                       .gets = list_agent_routes(options.node, hardware, meter)});
    log::info(
        "listening",
        {{"metrics", ListenAddress{options.metrics_address->host, server->port()}.to_string()}});
  }
  Publisher publisher(options, api, hardware, meter);
  // First, so that a GPU which failed under the last agent is not offered. If the API server is
  // away, the kubelet must not wait; no pod is admitted without it anyway.
  publisher.read_node();
  const std::jthread publishing([&](const std::stop_token& own) { publisher.run(own); });
  const std::jthread allocating([&](const std::stop_token& own) {
    if (allocates) Allocator(options, api, hardware).run(own);
  });
  hardware.run(std::bind_front(&UtilizationMeter::add, &meter), stop);
}

}  // namespace weft
