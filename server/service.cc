#include "server/service.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <optional>
#include <random>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "server/api/grpc_server.h"
#include "server/leader_router.h"

namespace weft {
namespace {

// Enough for 5,000 whole Node objects, which a kube-scheduler without nodeCacheCapable may send.
constexpr std::size_t kMaxBodyBytes = 128U << 20;
constexpr std::size_t kMaxExtenderConnections = 8192;

// Rounds are bounded, so a loop that has finished none in this time makes no progress.
constexpr Duration kLongestRound = 60s;
constexpr const char* kStuck = "the scheduling loop has made no progress for a minute\n";

void raise_open_file_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

void refuse_unsafe(const ServiceOptions& options) {
  const bool is_exposed = !options.extender_address.is_loopback();
  if (options.tls.certificate.empty() && is_exposed) {
    throw BadInput(
        "whoever reaches the extender can bind pods, so without --tls-cert and --tls-key it "
        "listens on loopback only, not on {}",
        options.extender_address.host);
  }
  if (options.tls.certificate.empty() && !options.grpc_address.is_loopback()) {
    throw BadInput(
        "callers of gRPC send their credentials, so without --tls-cert and --tls-key it listens on "
        "loopback only, not on {}",
        options.grpc_address.host);
  }
  // Without client certificates, anyone could bypass gRPC's authorization by calling the routes
  // through which replicas proxy queries.
  if (options.leader_elect && options.tls.client_authority.empty() &&
      (is_exposed || !options.tls.certificate.empty())) {
    throw BadInput(
        "with TLS, --leader-elect needs --client-ca, by which the replicas know each other");
  }
  if (options.leader_elect && options.advertised_host.empty()) {
    throw BadInput(
        "--leader-elect needs --advertise-address, or $POD_IP, when it listens on every address");
  }
  if (options.tls.client_authority.empty() && is_exposed) {
    log::warn("without --client-ca, whoever reaches the extender can bind pods");
  }
}

std::unique_ptr<Certificates> open_certificates(const TlsFiles& tls) {
  return tls.certificate.empty() ? nullptr : std::make_unique<Certificates>(tls);
}

// The ports are bound before anything is written, so a second instance that cannot bind them exits
// without having changed the cluster.
class Service {
 public:
  explicit Service(const ServiceOptions& options)
      : options_(options),
        certificates_(open_certificates(options.tls)),
        verbs_({.address = options.extender_address,
                .tls = options.tls,
                .posts = extender_routes(),
                .max_body_bytes = kMaxBodyBytes,
                .max_connections = kMaxExtenderConnections}),
        probes_({.address = options.metrics_address, .gets = probe_routes()}),
        questions_(
            {options.grpc_address, options.tls, options.cluster,
             [this](auto method, auto question) { return router_.answer(method, question); }},
            metrics_) {
    log::info(
        "listening",
        {{"extender", ListenAddress{options.extender_address.host, verbs_.port()}.to_string()},
         {"metrics", ListenAddress{options.metrics_address.host, probes_.port()}.to_string()},
         {"grpc", ListenAddress{options.grpc_address.host, questions_.port()}.to_string()},
         {"apiServer", options.cluster.server.url},
         {"namespace", options.cluster.ns}});
  }

  void run(const std::stop_token& stop) {
    if (options_.leader_elect) {
      std::random_device random;
      const std::string address =
          ListenAddress{options_.advertised_host, verbs_.port()}.to_string();
      lease_.emplace(
          options_.cluster,
          kube::Lease::Options{options_.cluster.ns, options_.scheduler_name,
                               fmt::format("{}_{:08x}{:08x}",
                                           options_.pod_name.empty() ? address : options_.pod_name,
                                           random(), random()),
                               address});
    }
    router_.run({.cluster = options_.cluster,
                 .scheduler_name = options_.scheduler_name,
                 .edits_jobs = options_.edits_jobs,
                 .history = options_.history,
                 .endpoint = [this] { return endpoint(); }},
                lease_ ? &*lease_ : nullptr, stop);
    if (lease_) lease_->resign();
    verbs_.stop_accepting();
    probes_.stop_accepting();
  }

 private:
  std::map<std::string, HttpServer::Handler> extender_routes() {
    std::map<std::string, HttpServer::Handler> routes;
    const auto add = [&](std::string_view prefix, std::string_view name) {
      routes[fmt::format("{}{}", prefix, name)] = [=, this](std::string_view body) {
        return router_.answer(name, body, /*may_forward=*/prefix != LeaderRouter::kForwarded);
      };
    };
    for (const std::string_view verb : Extender::verbs()) add("/", verb);
    if (!options_.leader_elect) return routes;
    for (const std::string_view verb : Extender::verbs()) add(LeaderRouter::kForwarded, verb);
    for (const std::string_view method : QueryService::kMethods) {
      add(LeaderRouter::kForwarded, method);
    }
    add(LeaderRouter::kForwarded, LeaderTerm::kWatchDecisions);
    return routes;
  }

  bool is_stuck() const {
    const std::shared_ptr<LeaderTerm> leader = router_.leader();
    return leader && leader->busy_for() > kLongestRound;
  }

  bool is_ready() const {
    const std::shared_ptr<LeaderTerm> leader = router_.leader();
    return leader ? leader->is_ready() : !router_.address_of_leader().empty();
  }

  std::string scrape() {
    const std::shared_ptr<LeaderTerm> leader = router_.leader();
    Metrics::Replica replica{.is_leader = leader != nullptr, .is_ready = is_ready()};
    if (leader) {
      replica.stats = leader->stats();
      replica.workloads = leader->workload_gauges();
    }
    if (certificates_) replica.certificate_expires_at = certificates_->current()->expires_at;
    return metrics_.scrape(std::move(replica));
  }

  std::map<std::string, HttpServer::Handler> probe_routes() {
    const auto text = [](int status, std::string body) {
      return HttpReply{status, std::move(body), "text/plain; version=0.0.4; charset=utf-8"};
    };
    const auto why_not = [this] {
      return router_.leader() ? "still listing nodes, pods and settings\n" : "no leader is known\n";
    };
    const auto health = [=, this](auto) {
      const Stopwatch stopwatch;
      HttpReply reply =
          is_stuck() ? text(503, kStuck) : text(200, is_ready() ? "ok\n" : "starting\n");
      metrics_.record_probe(stopwatch.seconds());
      return reply;
    };
    const auto readiness = [=, this](auto) {
      if (is_stuck()) return text(503, kStuck);
      return is_ready() ? text(200, "ok\n") : text(503, why_not());
    };
    return {{"/healthz", health}, {"/readyz", readiness}, {"/metrics", [=, this](auto) {
                                                             return text(200, scrape());
                                                           }}};
  }

  Endpoint endpoint() const {
    ListenAddress own{options_.grpc_address.host, questions_.port()};
    if (own.is_any()) {
      own.host = options_.advertised_host.empty() ? "127.0.0.1" : options_.advertised_host;
    }
    const auto set = certificates_ ? certificates_->current() : nullptr;
    return {options_.advertised_grpc.empty() ? own.to_string() : options_.advertised_grpc,
            set ? set->authority : "", set ? set->name : "", options_.pod_name, own.port};
  }

  const ServiceOptions options_;
  Metrics metrics_;
  const std::unique_ptr<Certificates> certificates_;
  std::optional<kube::Lease> lease_;
  LeaderRouter router_{metrics_, certificates_.get()};
  HttpServer verbs_;
  HttpServer probes_;
  GrpcServer questions_;
};

}  // namespace

void serve(const ServiceOptions& options, const std::stop_token& stop) {
  refuse_unsafe(options);
  raise_open_file_limit();
  Service(options).run(stop);
}

}  // namespace weft
