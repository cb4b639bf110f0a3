#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/service_flags.h"
#include "cli/subcommand.h"
#include "server/service.h"

namespace weft::cli {
namespace {

struct Flags : ServiceFlags {
  std::string ns;
  std::string scheduler_name = "weft";
  std::string listen = "127.0.0.1:8888";
  std::string metrics_listen = ":9888";
  TlsFiles tls;
};

Exit run(const Flags& flags) {
  const Interruption interruption;
  flags.set_log_threshold();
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
  options.cluster = flags.find_cluster();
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
      .options = {flags->kubeconfig_option(),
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
                  flags->log_level_option()},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
