#include "cli/asking.h"

#include <google/protobuf/util/json_util.h>

#include <filesystem>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/cluster_objects.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "history/load.h"
#include "query/dry_run.h"
#include "query/query_service.h"

namespace weft::cli {
namespace {

// Answers queries without the service, by running a scheduler on the cluster's objects or on a
// snapshot.
class Offline : public Answerer {
 public:
  explicit Offline(ClusterObjects objects)
      : weft_(std::move(objects.weft)), list_(std::move(objects.list)) {
    for (const std::string& warning : load(objects.now, std::move(objects.memory))) {
      complain("warning: " + warning);
    }
  }

  // A snapshot is never reopened. The warnings were shown at first, and are not repeated.
  void reopen() override {
    history_.reset();
    load(wall_now(), {});
  }

  Time now() const override { return dry_run_->now(); }

  void ask(std::string_view method, const std::string& question, const Take& take) override {
    const std::string answer = queries_.answer(method, question);
    if (method != "TakeSnapshot") {
      take(answer);
      return;
    }
    v1::SnapshotPart whole;
    whole.set_text(answer);
    take(whole.SerializeAsString());
  }

 private:
  // Returns warnings.
  std::vector<std::string> load(Time now, Memory memory) {
    std::vector<std::string> warnings;
    // The service's memory has what matters of the history, and is missing only with --direct.
    if (!memory.recent_use) {
      memory.terms = list_live_pods(history()).terms;
      memory.runtimes = learn_runtimes(history());
    }
    dry_run_.emplace(decode_state(list_, weft_, now, std::move(memory), warnings));
    return warnings;
  }

  const History& history() {
    if (!history_) history_ = load_history(list_, weft_);
    return *history_;
  }

  Installation weft_;
  ListObjects list_;
  std::unique_ptr<History> history_;
  std::optional<DryRun> dry_run_;
  QueryService queries_{weft_,
                        [this](const auto& look) { look(dry_run_->scheduler(), dry_run_->now()); },
                        list_, [this](const auto& look) { look(history()); }};
};

}  // namespace

std::vector<Option> AskingFlags::with(std::vector<Option> own, std::vector<std::string> formats) {
  own.insert(
      own.end(),
      {{"-n,--namespace", &ns, "The pods' namespace", "NS"},
       {"-o,--output", &output, "Output format", "", std::move(formats)},
       {"--direct", &direct, "Read the cluster itself; weft need not be installed"},
       {"--snapshot", &snapshot, "Work offline, on what `weft snapshot` wrote", "FILE"},
       {"--server", &server, "weft's gRPC address (default: found through the kubeconfig)",
        "ADDR:PORT"},
       {"--tls-ca", &tls_ca, "The CA of that server (default: the one that it publishes)", "FILE"},
       {"--tls-server-name", &tls_server_name, "The name in that server's certificate", "NAME"},
       {"--kubeconfig", &kubeconfig, "Default: $KUBECONFIG, else ~/.kube/config", "FILE"},
       {"--context", &context, "The kubeconfig context to use", "NAME"},
       {"--weft-namespace", &weft_namespace, "Where weft is installed (default: weft-system)",
        "NS"},
       {"--scheduler-name", &scheduler_name, "As given to `weft serve`", "NAME"}});
  return own;
}

std::optional<kube::Config> AskingFlags::find_cluster() const {
  if (!kubeconfig.empty()) return kube::read_kubeconfig(kubeconfig, context);
  const std::string listed = environment("KUBECONFIG");
  if (!listed.empty()) {
    if (auto merged = kube::merge_kubeconfigs(listed, context)) return merged;
  } else {
    const std::string usual = environment("HOME") + "/.kube/config";
    if (std::error_code error; std::filesystem::exists(usual, error)) {
      return kube::read_kubeconfig(usual, context);
    }
  }
  if (environment("KUBERNETES_SERVICE_HOST").empty()) return std::nullopt;
  return kube::in_cluster_config();
}

kube::Config AskingFlags::require_cluster() const {
  if (std::optional<kube::Config> cluster = find_cluster()) return *std::move(cluster);
  throw BadInput("there is no kubeconfig; give --kubeconfig");
}

std::string AskingFlags::own_namespace() const {
  if (!ns.empty()) return ns;
  try {
    return find_cluster().value_or(kube::Config()).ns;
  } catch (const BadInput&) {
    if (snapshot.empty() && server.empty()) throw;
    // --snapshot and --server need no kubeconfig, so a broken one must not stop them.
    return "default";
  }
}

std::string AskingFlags::namespace_of(std::string_view name) const {
  const std::vector<std::string_view> parts = split(name, '/');
  return ns.empty() && parts.size() == 3 ? std::string(parts.front()) : own_namespace();
}

std::unique_ptr<Answerer> Answerer::open(const AskingFlags& flags) {
  if (std::ranges::count(std::array{flags.direct, !flags.snapshot.empty(), !flags.server.empty()},
                         true) > 1) {
    throw BadInput("give only one of --direct, --snapshot and --server");
  }
  if (!flags.direct && flags.snapshot.empty()) return open_remote(flags);
  ClusterObjects objects = open_cluster_objects(flags);
  const auto open_offline = [&] { return std::make_unique<Offline>(std::move(objects)); };
  return flags.direct ? open_offline() : in_context(printable(flags.snapshot), open_offline);
}

std::string to_json(const google::protobuf::Message& message, bool on_one_line) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = !on_one_line;
  options.always_print_primitive_fields = true;
  std::string text;
  if (const auto status = MessageToJsonString(message, &text, options); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
  return printable_json(text.ends_with('\n') ? text : text + '\n');
}

}  // namespace weft::cli
