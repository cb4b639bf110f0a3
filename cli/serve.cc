#include <algorithm>
#include <cstdlib>

#include "base/duration.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/service_flags.h"
#include "cli/subcommand.h"
#include "server/service.h"

namespace weft::cli {
namespace {

struct ServeFlags : ServiceFlags {
  std::string ns;
  std::string scheduler_name = "weft";
  std::string listen = "127.0.0.1:8888";
  std::string metrics_listen = ":9888";
  std::string grpc_listen = "127.0.0.1:0";
  std::string advertise_address;
  std::string grpc_advertise;
  std::string history_age = "30d";
  std::string workload_series = std::to_string(HistoryOptions().workloads_with_series);
  bool leader_elect = false;
  bool leaves_jobs_alone = false;
  TlsFiles tls;
};

HistoryOptions read_history_options(const ServeFlags& flags) {
  const std::optional<std::int64_t> workloads = parse_integer(flags.workload_series);
  if (workloads < 0) {
    throw BadInput("--workload-series: {} is not a number of workloads",
                   quote(flags.workload_series));
  }
  return {in_context("--history-age", [&] { return parse_duration(flags.history_age); }),
          static_cast<std::size_t>(*workloads)};
}

Exit run(const ServeFlags& flags) {
  const Interruption interruption;
  flags.set_log_threshold();
  const TlsFiles& tls = flags.tls;
  if (tls.certificate.empty() != tls.key.empty() ||
      (tls.key.empty() && !tls.client_authority.empty())) {
    throw BadInput("TLS needs both --tls-cert and --tls-key");
  }
  if (flags.scheduler_name.empty()) throw BadInput("--scheduler-name is empty");
  const auto address = [](std::string_view flag, const std::string& text) {
    return in_context(flag, [&] { return ListenAddress::parse(text); });
  };
  ServiceOptions options{.scheduler_name = flags.scheduler_name,
                         .edits_jobs = !flags.leaves_jobs_alone,
                         .history = read_history_options(flags),
                         .extender_address = address("--listen", flags.listen),
                         .metrics_address = address("--metrics-listen", flags.metrics_listen),
                         .grpc_address = address("--grpc-listen", flags.grpc_listen),
                         .tls = tls,
                         .leader_elect = flags.leader_elect,
                         .advertised_host = flags.advertise_address,
                         .pod_name = environment("POD_NAME")};
  if (options.advertised_host.empty()) {
    options.advertised_host =
        options.extender_address.is_any() ? environment("POD_IP") : options.extender_address.host;
  }
  if (!flags.grpc_advertise.empty()) {
    options.advertised_grpc = address("--grpc-advertise", flags.grpc_advertise).to_string();
  }
  options.cluster = flags.find_cluster();
  if (!flags.ns.empty()) options.cluster.ns = flags.ns;
  serve(options, interruption.token());
  return Exit::done;
}

}  // namespace

Subcommand serve_command() {
  const auto flags = std::make_shared<ServeFlags>();
  return {
      .name = "serve",
      .summary = "Run the scheduler extender",
      .examples = "  weft serve --kubeconfig ~/.kube/config --namespace weft-system",
      .options = {flags->kubeconfig_option(),
                  {"-n,--namespace", &flags->ns,
                   "The namespace of the settings (default: weft's own)", "NS"},
                  {"--scheduler-name", &flags->scheduler_name,
                   "The schedulerName of the pods that weft schedules", "NAME"},
                  {"--no-job-edits", &flags->leaves_jobs_alone,
                   "Change no job, PodGroup or finalizer, so evictions cost retries"},
                  {"--history-age", &flags->history_age,
                   "How long the history keeps a workload that has ended", "DURATION"},
                  {"--workload-series", &flags->workload_series,
                   "The most workloads that have weft_workload_ series; 0 for none", "N"},
                  {"--listen", &flags->listen, "The extender's address; loopback only without TLS",
                   "ADDR:PORT"},
                  {"--metrics-listen", &flags->metrics_listen,
                   "The address of /metrics, /healthz and /readyz", "ADDR:PORT"},
                  {"--grpc-listen", &flags->grpc_listen,
                   "The query API's address; loopback only without TLS", "ADDR:PORT"},
                  {"--grpc-advertise", &flags->grpc_advertise,
                   "The query API's address for clients, if it differs", "HOST:PORT"},
                  {"--leader-elect", &flags->leader_elect,
                   "Elect a leader among replicas; the others forward calls to it"},
                  {"--advertise-address", &flags->advertise_address,
                   "This replica's host, for the others (default: --listen's, or $POD_IP)", "HOST"},
                  {"--tls-cert", &flags->tls.certificate,
                   "The certificate of the extender and gRPC; reloaded on change", "FILE"},
                  {"--tls-key", &flags->tls.key, "The key of that certificate", "FILE"},
                  {"--client-ca", &flags->tls.client_authority,
                   "Require extender clients to have a certificate from this CA", "FILE"},
                  flags->log_level_option()},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
