#include "demo/demo.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "base/log.h"
#include "base/signals.h"
#include "cli/query_relay.h"
#include "cli/subcommand.h"
#include "demo/control_plane.h"
#include "demo/fake_kubelets.h"
#include "demo/in_memory_cluster.h"
#include "demo/live_cluster.h"

namespace weft::cli {
namespace {

struct DemoFlags {
  bool keep = false;
  bool planner_only = false;
};

Exit play_on_planner(std::string_view why) {
  print(fmt::format("Running on weft's planner alone, without kube-scheduler: {}\n", why));
  sim::InMemoryCluster stage;
  sim::play_demo(stage, print);
  print("\nThis ran on the planner alone, in simulated time. kube-scheduler did not run.\n");
  return Exit::done;
}

// Runs the demo, and then calls `keep_up`, if it is set, while the cluster is still running.
Exit play(const std::function<void(const Interruption&)>& keep_up) {
  const Interruption interruption;
  log::set_threshold(log::Level::error);
  print("Starting etcd, kube-apiserver, kube-scheduler and weft on 127.0.0.1 ...\n");
  std::optional<sim::ControlPlane> cluster;
  try {
    cluster.emplace();
  } catch (const std::exception& error) {
    return play_on_planner(error.what());
  }
  cluster->start_weft(std::filesystem::read_symlink("/proc/self/exe"), cluster->kubeconfig());
  cluster->start_scheduler({});
  cluster->start_controller_manager();
  cluster->wait_for_weft();
  const sim::FakeKubelets kubelets(cluster->client());
  sim::LiveCluster stage(cluster->client(), interruption.token());
  sim::play_demo(stage, print);
  print(fmt::format(
      "\nThis ran an unmodified kube-scheduler, calling `weft serve`, on Kubernetes {}.\n"
      "Only the nodes were simulated.\n",
      cluster->version()));
  if (!keep_up) return Exit::done;

  QueryRelay relay({.kubeconfig = cluster->kubeconfig()});
  const ConsoleServer console({"127.0.0.1", 0}, relay.queries());
  print(
      fmt::format("\nThe console is at {}\n"
                  "The cluster is still up, and its logs are beside its kubeconfig.\n"
                  "  export KUBECONFIG={}\n  {} get pods -o wide\n  curl {}/metrics\n"
                  "  {} top    # or queues, usage, explain sweep\n"
                  "Its settings and its ledger are in the namespace default, not in weft-system.\n"
                  "Stop it and remove its files with: kill {}\n",
                  console.url(), cluster->kubeconfig(), find_program("kubectl").value_or("kubectl"),
                  cluster->weft_metrics_url(),
                  std::filesystem::read_symlink("/proc/self/exe").string(), getpid()));
  keep_up(interruption);
  return Exit::done;
}

// A child process runs the demo and keeps the cluster running. The parent returns when the demo
// ends.
Exit play_and_keep() {
  std::array<int, 2> pipe{};
  const pid_t child = pipe2(pipe.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  Exit exit = Exit::done;
  if (child > 0) {
    close(pipe[1]);
    return read(pipe[0], &exit, sizeof exit) == sizeof exit ? exit : Exit::failure;
  }
  const auto release_parent = [&] { std::ignore = write(pipe[1], &exit, sizeof exit); };
  exit = play([&](const Interruption& interruption) {
    setsid();
    const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    release_parent();
    interruption.wait();
  });
  release_parent();
  return exit;
}

}  // namespace

Subcommand demo_command() {
  const auto flags = std::make_shared<DemoFlags>();
  return {
      .name = "demo",
      .summary = "Run a mixed workload on simulated GPU nodes, under a local control plane",
      .examples = "  scripts/demo --keep    # fetches the control plane first",
      .options = {{"--keep", &flags->keep,
                   "Leave the cluster up, and print its kubeconfig and its console's address"},
                  {"--planner-only", &flags->planner_only, "Start no control plane"}},
      .run =
          [flags] {
            if (flags->planner_only) return play_on_planner("--planner-only was given");
            return flags->keep ? play_and_keep() : play(nullptr);
          },
  };
}

}  // namespace weft::cli
