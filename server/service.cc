#include "server/service.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "codec/writes.h"
#include "server/cluster_feed.h"
#include "server/extender.h"

namespace weft {
namespace {

// Room for 5,000 whole Node objects, which a kube-scheduler without nodeCacheCapable may send.
constexpr std::size_t kMaxBodyBytes = 128U << 20;
constexpr std::size_t kMaxExtenderConnections = 8192;
constexpr Duration kShutdownGrace = 2s;

void raise_open_file_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

class Service {
 public:
  explicit Service(const ServiceOptions& options)
      : client_(options.cluster),
        loop_(metrics_, [this](Effect effect) { perform(std::move(effect)); }),
        writer_(client_, metrics_, options.scheduler_name),
        extender_(loop_, calls_, writer_, metrics_, options.scheduler_name) {
    // Ports first: a second copy that cannot have them must not have written anything.
    verbs_.emplace(HttpServer::Options{.address = options.extender_address,
                                       .tls = options.tls,
                                       .posts = extender_.routes(),
                                       .max_body_bytes = kMaxBodyBytes,
                                       .max_connections = kMaxExtenderConnections});
    probes_.emplace(
        HttpServer::Options{.address = options.metrics_address, .gets = probe_routes()});
    log::info("listening",
              {{"extender", fmt::format("{}:{}", options.extender_address.host, verbs_->port())},
               {"metrics", fmt::format("{}:{}", options.metrics_address.host, probes_->port())},
               {"apiServer", options.cluster.server.url},
               {"namespace", options.cluster.ns}});
    feed_.emplace(client_, loop_, writer_, metrics_,
                  ClusterFeed::Names{options.cluster.ns, options.scheduler_name});
  }

  // The API server holds all state. The grace only spares pods a retry, and the ledger a gap.
  ~Service() {
    verbs_->stop_accepting();
    probes_->stop_accepting();
    feed_.reset();
    writer_.drain(kShutdownGrace);
    loop_.ask([](Scheduler&, Time) {});  // Lets the answers to those writes out.
    calls_.close();
    verbs_.reset();
    probes_.reset();
    loop_.stop();
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

 private:
  void perform(Effect effect) {
    const auto report_back = [this](WriteResult result) {
      loop_.post([result = std::move(result)](Scheduler& scheduler, Time now) mutable {
        scheduler.finish_write(std::move(result), now);
      });
    };
    std::visit(
        Overloaded{
            [&](PodWrite& write) { writer_.write(std::move(write), report_back); },
            [&](Notice& notice) { writer_.publish(std::move(notice)); },
            [&](NodeMark& mark) { writer_.patch_node(mark.node, encode_node_mark(mark.keeps)); },
            [&](NodeRecut& recut) { writer_.patch_node(recut.node, encode_recut(recut)); },
            [&](BindAnswer& answer) { calls_.answer(answer); }},
        effect);
  }

  std::map<std::string, HttpServer::Handler> probe_routes() {
    const auto text = [](int status, std::string body) {
      return HttpReply{status, std::move(body), "text/plain; version=0.0.4; charset=utf-8"};
    };
    const auto ready = [this] {
      return loop_.ask([](Scheduler& scheduler, Time) { return scheduler.started(); });
    };
    const auto census = [this] {
      return loop_.ask([](Scheduler& scheduler, Time) { return scheduler.census(); });
    };
    return {
        // It asks the loop too, so that a wedged one fails the probe.
        {"/healthz", [=](auto) { return text(200, ready() ? "ok\n" : "starting\n"); }},
        {"/readyz",
         [=](auto) {
           return ready() ? text(200, "ok\n")
                          : text(503, "still listing nodes, pods and settings\n");
         }},
        {"/metrics", [=, this](auto) { return text(200, metrics_.scrape(census(), ready())); }}};
  }

  Metrics metrics_;
  kube::Client client_;
  WaitingCalls calls_;
  Loop loop_;
  ApiWriter writer_;
  Extender extender_;
  std::optional<HttpServer> verbs_;
  std::optional<HttpServer> probes_;
  std::optional<ClusterFeed> feed_;
};

}  // namespace

void serve(const ServiceOptions& options, const std::stop_token& stop) {
  if (options.tls.certificate.empty() && !options.extender_address.is_loopback()) {
    throw BadInput(
        "whoever reaches the extender can bind pods, so without --tls-cert and --tls-key it "
        "listens on loopback only, not on {}",
        options.extender_address.host);
  }
  if (options.tls.client_authority.empty() && !options.extender_address.is_loopback()) {
    log::warn("without --client-ca, whoever reaches the extender can bind pods");
  }
  raise_open_file_limit();
  const Service service(options);
  while (sleep_for(24h, stop)) {
  }
  log::info("shutting down");
}

}  // namespace weft
