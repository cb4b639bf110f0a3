#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/subcommand.h"
#include "server/service.h"

namespace weft::cli {
namespace {

struct Flags {
  std::string kubeconfig;
  std::string ns;
  std::string scheduler_name = "weft";
  std::string listen = "127.0.0.1:8888";
  std::string metrics_listen = ":9888";
  TlsFiles tls;
  std::string log_level = "info";
};

// In the order of log::Level.
std::vector<std::string> log_levels() { return {"debug", "info", "warning", "error"}; }

kube::Config find_cluster(const std::string& kubeconfig) {
  if (!kubeconfig.empty()) return kube::read_kubeconfig(kubeconfig);
  const char* from_shell = std::getenv("KUBECONFIG");
  const bool in_a_pod = std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
  return !in_a_pod && from_shell != nullptr && *from_shell != 0 ? kube::read_kubeconfig(from_shell)
                                                                : kube::in_cluster_config();
}

Exit run(const Flags& flags) {
  const Interruption interruption;
  const std::vector<std::string> levels = log_levels();
  log::set_threshold(
      static_cast<log::Level>(std::ranges::find(levels, flags.log_level) - levels.begin()));
  const TlsFiles& tls = flags.tls;
  if (tls.certificate.empty() != tls.key.empty() ||
      (tls.key.empty() && !tls.client_authority.empty())) {
    throw BadInput("TLS needs both --tls-cert and --tls-key");
  }
  if (flags.scheduler_name.empty()) throw BadInput("--scheduler-name is empty");
  ServiceOptions options{
      .scheduler_name = flags.scheduler_name,
      .extender_address =
          in_context("--listen", [&] { return ListenAddress::parse(flags.listen); }),
      .metrics_address = in_context("--metrics-listen",
                                    [&] { return ListenAddress::parse(flags.metrics_listen); }),
      .tls = tls};
  options.cluster = find_cluster(flags.kubeconfig);
  if (!flags.ns.empty()) options.cluster.ns = flags.ns;
  serve(options, interruption.token());
  return Exit::done;
}

}  // namespace

Subcommand serve_command() {
  const auto flags = std::make_shared<Flags>();
  return {
      .name = "serve",
      .summary = "Run the scheduler extender",
      .examples = "  weft serve --kubeconfig ~/.kube/config --namespace weft-system",
      .options = {{"--kubeconfig", &flags->kubeconfig,
                   "Credentials (default: the pod's own, else $KUBECONFIG)", "FILE"},
                  {"-n,--namespace", &flags->ns, "Where the settings are (default: its own)", "NS"},
                  {"--scheduler-name", &flags->scheduler_name, "The schedulerName of its pods",
                   "NAME"},
                  {"--listen", &flags->listen, "For kube-scheduler; loopback only without TLS",
                   "ADDR:PORT"},
                  {"--metrics-listen", &flags->metrics_listen, "For /metrics, /healthz and /readyz",
                   "ADDR:PORT"},
                  {"--tls-cert", &flags->tls.certificate, "The extender's certificate", "FILE"},
                  {"--tls-key", &flags->tls.key, "Its key", "FILE"},
                  {"--client-ca", &flags->tls.client_authority,
                   "Admit only callers that this CA signed", "FILE"},
                  {"--log-level", &flags->log_level, "The least that is logged", "", log_levels()}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
