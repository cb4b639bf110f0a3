#include <memory>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/cluster_objects.h"
#include "cli/input_files.h"
#include "cli/terminal.h"
#include "placement/scheduler.h"

namespace weft::cli {
namespace {

struct CheckFlags : AskingFlags {
  std::vector<std::string> files;
};

// What the files were checked against.
struct CheckedCluster {
  std::int64_t nodes = 0;
  std::vector<std::string> config_maps;  // Those in force that the files do not replace.
};

// ConfigMaps are checked as if they were applied, and so together with the cluster's others. Plain
// settings and the chart's values have no name that would say which of those they replace.
SettingsFiles::Report check_against(const ClusterObjects& cluster, SettingsFiles& files,
                                    CheckedCluster& checked) {
  std::vector<std::string> warnings;
  if (files.has_only_config_maps()) {
    for (const SettingsSource& each :
         list_settings_in_force(cluster.list, cluster.weft, warnings)) {
      if (!files.has_config_map(each.ref.name)) checked.config_maps.push_back(each.ref.name);
      files.add_accepted(each);
    }
  }
  StateSnapshot state{.as_of = cluster.now, .nodes = decode_nodes(cluster.list, warnings)};
  decode_dra_objects(cluster.list, cluster.weft, state, warnings);
  checked.nodes = std::ssize(state.nodes);
  SettingsFiles::Report report = files.check();
  report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
  if (!report.settings && !files.has_only_config_maps()) {
    report.warnings.emplace_back(
        "bare settings and values files are checked without the cluster's ConfigMaps. To check an "
        "addition to those, give it as a ConfigMap");
  }
  if (!report.settings) return report;
  // The service says nothing of these, since every window ends some day.
  for (const Window& window : report.settings->windows) {
    if (window.until <= cluster.now) {
      report.warnings.push_back(window.remark("it has already ended"));
    }
  }

  state.settings = *report.settings;
  const Scheduler scheduler(std::move(state));
  for (const SettingsProblem& problem : scheduler.settings_problems()) {
    const std::string& name = problem.source.name;
    const std::string prefix = (files.has_config_map(name) ? "ConfigMap " : "") + name + ": ";
    report.warnings.push_back((problem.text.starts_with(prefix) ? "" : prefix) + problem.text);
  }
  return report;
}

std::string describe_cluster(const CheckedCluster& cluster) {
  return fmt::format("They were checked against {}{}.\n", count_of(cluster.nodes, "node"),
                     cluster.config_maps.empty() ? ""
                                                 : ", together with the cluster's ConfigMaps " +
                                                       printable(join(cluster.config_maps, ", ")));
}

Exit run(const CheckFlags& flags) {
  if (flags.direct && !flags.snapshot.empty()) {
    throw BadInput("give only one of --direct and --snapshot");
  }
  const bool has_cluster = flags.direct || !flags.snapshot.empty();
  SettingsFiles files = read_settings_inputs(flags.files);
  CheckedCluster cluster;
  const auto [errors, warnings, settings] =
      has_cluster ? check_against(open_cluster_objects(flags), files, cluster) : files.check();
  std::vector<std::string> queues;
  for (const Queue& queue : settings ? settings->queues->queues() : std::span<const Queue>()) {
    if (queue.key == queue.spec.name && queue.spec.origin.line > 0) queues.push_back(queue.key);
  }
  if (flags.output == "json") {
    JsonValue answer = {
        {"valid", errors.empty()}, {"errors", errors}, {"warnings", warnings}, {"queues", queues}};
    if (has_cluster) answer.update({{"nodes", cluster.nodes}, {"configMaps", cluster.config_maps}});
    print(printable_json(to_text(answer, 2)) + '\n');
  } else {
    for (const std::string& warning : warnings) complain("warning: " + warning);
    for (const std::string& error : errors) complain(error);
    if (errors.empty()) {
      print("The settings are valid, with " + count_of(std::ssize(queues), "queue") + ".\n");
      if (has_cluster) print(describe_cluster(cluster));
    }
  }
  return errors.empty() ? Exit::done : Exit::no;
}

}  // namespace

Subcommand check_command() {
  const auto flags = std::make_shared<CheckFlags>();
  std::vector<Option> options = flags->with(
      {{.names = "FILE",
        .value = &flags->files,
        .help = "Bare settings, ConfigMaps or Helm values, checked together; - is standard input",
        .required = true}});
  // This command never calls the service, and concerns no pods.
  std::erase_if(options, [](const Option& option) {
    return option.names == "-n,--namespace" || option.names == "--server" ||
           option.names.starts_with("--tls-");
  });
  return {
      .name = "check",
      .summary = "Validate settings as the service would, offline or against real nodes",
      .examples =
          "  weft check platform.yaml teams/*.yaml\n"
          "  weft check values.yaml --direct      # also against the cluster's nodes\n"
          "  kubectl get configmaps -n weft-system -l weft.scheduler/config -o yaml | weft check - "
          "mine.yaml",
      .options = std::move(options),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
