#include <mutex>

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "cli/asking.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/writes.h"
#include "kube/list.h"

namespace weft::cli {
namespace {

constexpr std::size_t kParallelPatches = 8;

struct UngateFlags : AskingFlags {
  std::string delay = "0";
};

bool has_admission_gate(Json pod) {
  return std::ranges::any_of(pod["spec"]["schedulingGates"].items(),
                             [](Json gate) { return gate["name"].text() == keys::kAdmissionGate; });
}

// A pod that names another scheduler may be waiting for another installation of weft. The default
// scheduler is never one, so nothing else would remove the gate from its pods.
std::vector<PodRef> list_gated_pods(kube::Client& client, const std::string& scheduler_name) {
  std::vector<PodRef> pods;
  std::int64_t of_other_schedulers = 0;
  const kube::Listing listing =
      kube::list_all(client, "/api/v1/pods?fieldSelector=spec.nodeName%3D", [&](Json pod) {
        if (!has_admission_gate(pod)) return;
        const std::string_view scheduler = pod["spec"]["schedulerName"].text();
        if (scheduler != scheduler_name && scheduler != "default-scheduler") {
          ++of_other_schedulers;
          return;
        }
        const Json metadata = pod["metadata"];
        pods.push_back(
            {metadata["uid"].string(), metadata["namespace"].string(), metadata["name"].string()});
      });
  if (!listing.problem.empty()) throw BadInput("cannot list the pods: {}", listing.problem);
  if (of_other_schedulers > 0) {
    complain(fmt::format("warning: the gate stays on {} with another schedulerName",
                         count_of(of_other_schedulers, "pod")));
  }
  return pods;
}

// Returns how many of the pods still have the gate. A failure does not stop the other pods.
std::int64_t ungate(kube::Client& client, const std::vector<PodRef>& pods) {
  std::mutex mutex;
  std::int64_t failures = 0;
  WorkerPool pool(kParallelPatches);
  for (const PodRef& pod : pods) {
    pool.submit([&](const std::stop_token& stop) {
      const std::string path = kube::object_path(pod.ns, "pods", pod.name);
      const kube::Reply reply =
          client.send(kube::Call::strategic_patch(path, encode_ungating(pod)), stop);
      if (reply.ok() || reply.status == 404) return;
      const std::scoped_lock lock(mutex);
      ++failures;
      complain(fmt::format("cannot remove the gate from {}: {}", pod.path(), reply.error()));
    });
  }
  while (!pool.drain(1min)) {
  }
  return failures;
}

Exit run(const UngateFlags& flags) {
  const Duration delay = in_context("--delay", [&] { return parse_duration(flags.delay); });
  kube::Client client(flags.require_cluster());
  sleep_for(delay);
  const std::vector<PodRef> pods = list_gated_pods(client, flags.scheduler_name);
  const std::int64_t failures = ungate(client, pods);
  print(fmt::format("Removed the gate {} from {}.\n", keys::kAdmissionGate,
                    count_of(std::ssize(pods) - failures, "pod")));
  return failures == 0 ? Exit::done : Exit::failure;
}

}  // namespace

Subcommand ungate_command() {
  const auto flags = std::make_shared<UngateFlags>();
  return {
      .name = "ungate",
      .summary = "Remove weft's scheduling gate from its pods, after an uninstall",
      .examples = "  weft ungate --scheduler-name gpus",
      .options = {{"--scheduler-name", &flags->scheduler_name, "As given to `weft serve`", "NAME"},
                  {"--delay", &flags->delay,
                   "Wait first, until a deleted admission policy adds no more gates", "DURATION"},
                  {"--kubeconfig", &flags->kubeconfig, "Default: $KUBECONFIG, else ~/.kube/config",
                   "FILE"},
                  {"--context", &flags->context, "The kubeconfig context to use", "NAME"}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
