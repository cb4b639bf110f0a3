#include "base/files.h"
#include "base/json.h"
#include "base/process.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

// `line` is a shell command in which `weft` is the program under test.
CommandResult shell(const std::string& line) {
  return run_command(
      {{"sh", "-c", "weft() { \"$PROGRAM\" \"$@\"; }; " + line}, {{"PROGRAM", weft_program()}}},
      120s);
}

TEST(Commands, SucceedAndSayWhatTheyDid) {
  const std::string paste =
      R"(printf 'GPU0 GPU1 CPU Affinity\nGPU0 X NV2 0-3\nGPU1 NV2 X 0-3\n' | )";
  const std::map<std::string, std::string> commands = {
      {paste + "weft topology -", "GPUs 0,1   by NV2"},
      {paste + "weft topology -o json - | weft topology -o json -",
       R"("links":[["X","NV2"],["NV2","X"]])"},
      {"weft scheduler-config --extender-url http://127.0.0.1:1 --scheduler-name 123",
       R"(schedulerName: "123")"},
      {"weft scheduler-config --extender-url https://weft:1 --ca-file /ca -o json",
       R"("caFile": "/ca")"},
      {"weft serve --help", "--metrics-listen"},
      {"PATH=/nowhere weft demo", "kube-scheduler did not run"},
      {"weft demo --planner-only", "eval-2      2 A100s                  Running  a100-1  1,3"}};
  for (const auto& [line, expected] : commands) {
    const CommandResult result = shell(line);
    EXPECT_EQ(result.status, 0) << line << ": " << result.errors;
    EXPECT_TRUE(mentions(result.output, expected));
  }
}

TEST(Commands, FailWithStatusTwoAndTheCause) {
  const std::string kubeconfig =
      "echo '{current-context: c, contexts: [{name: c, context: {cluster: c}}], "
      "clusters: [{name: c, cluster: {server: \"http://127.0.0.1:1\"}}]}' | ";
  const std::map<std::string, std::string> commands = {
      {"weft", "Usage"},
      {"weft serv", R"(did you mean "serve"?)"},
      {"weft topology /no/such/file", "/no/such/file: No such file"},
      {"echo hello | weft topology -", "standard input: found neither"},
      {"weft topology -o xml -", "xml"},
      {"weft scheduler-config", "--extender-url is required"},
      {"weft scheduler-config --extender-url weft:8888", "is not a URL"},
      {"weft scheduler-config --extender-url http://127.0.0.1:1 >/dev/full", "cannot write"},
      {"unset KUBERNETES_SERVICE_HOST KUBECONFIG; weft serve", "give --kubeconfig"},
      {"weft serve --listen 8888", "--listen: \"8888\" is not ADDRESS:PORT"},
      {kubeconfig + "weft serve --kubeconfig - --listen :8888", "loopback only"}};
  for (const auto& [line, expected] : commands) {
    const CommandResult result = shell(line);
    EXPECT_EQ(result.status, 2) << line;
    EXPECT_TRUE(mentions(result.errors, expected));
  }
}

}  // namespace
}  // namespace weft
