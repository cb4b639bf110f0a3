#include "codec/k8s/scheduler_config.h"

#include "cli/subcommand.h"

namespace weft::cli {

Subcommand scheduler_config_command() {
  struct Flags : SchedulerConfigOptions {
    std::string output = "yaml";
  };
  const auto flags = std::make_shared<Flags>();
  return {
      .name = "scheduler-config",
      .summary = "Print the configuration for a kube-scheduler that calls weft",
      .examples =
          "  weft scheduler-config --extender-url http://127.0.0.1:8888 \\\n"
          "      --kubeconfig ~/.kube/config > scheduler.yaml\n"
          "  kube-scheduler --config scheduler.yaml",
      .options =
          {{"--extender-url", &flags->extender_url, "Where `weft serve` listens", "URL", {}, true},
           {"--scheduler-name", &flags->scheduler_name, "As given to `weft serve`", "NAME"},
           {"--kubeconfig", &flags->kubeconfig,
            "The kubeconfig of a kube-scheduler outside the cluster", "FILE"},
           {"--leader-elect", &flags->leader_elect,
            "Enable leader election among kube-scheduler's replicas"},
           {"--ca-file", &flags->ca_file, "The CA of weft's certificate", "FILE"},
           {"--cert-file", &flags->cert_file, "kube-scheduler's client certificate", "FILE"},
           {"--key-file", &flags->key_file, "The key of that client certificate", "FILE"},
           {"-o,--output", &flags->output, "Output format", "", {"yaml", "json"}}},
      .run =
          [flags] {
            print(flags->output == "json" ? scheduler_config_json(*flags)
                                          : scheduler_config_yaml(*flags));
            return Exit::done;
          },
  };
}

}  // namespace weft::cli
