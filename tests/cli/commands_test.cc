#include <fmt/core.h>

#include "base/files.h"
#include "base/json.h"
#include "base/json_writer.h"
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
      {"echo 'SwitchName=s0 Nodes=gpu[1-2]' | weft topology -",
       "kubectl label --overwrite node gpu2 network.topology.nvidia.com/leaf=s0"},
      {"echo 'BlockName=b Nodes=gpu1' | weft topology -o json -", R"("name": "block")"},
      {"weft serve --help", "--metrics-listen"},
      {"weft __complete expl", "explain\n:4"},
      {"weft __complete usage -o c", "csv\n:4"},
      {"weft __complete plan --snapshot ''", ":0"},
      {"weft __complete top --d", "--direct\n:4"},
      {"weft completion bash | bash -n && echo parsed", "parsed"},
      {"PATH=/nowhere weft demo", "kube-scheduler did not run"}};
  for (const auto& [line, expected] : commands) {
    const CommandResult result = shell(line);
    EXPECT_EQ(result.status, 0) << line << ": " << result.errors;
    EXPECT_TRUE(mentions(result.output, expected));
  }
}

TEST(Simulate, WritesWhatItIsAskedFor) {
  const TempDirectory folder;
  write_file(folder / "nodes.csv", "sn,gpu\nn1,2\n");
  write_file(folder / "jobs.csv", "job_id,submission_time,duration,num_gpu\na,5,10,2\n=b,6,1,2");
  const auto simulate = [&](const std::string& flags) {
    return shell(fmt::format("cd {} && weft simulate --nodes nodes.csv {}", folder / "", flags));
  };
  const CommandResult piped = simulate("--jobs - --placements - < jobs.csv");
  EXPECT_EQ(piped.output, "job,node,gpus,start,end\na,n1,0;1,5,15\n'=b,n1,0;1,15,16\n");
  EXPECT_EQ(piped.errors, "");

  const JsonDocument json(simulate("--jobs jobs.csv --policy fcfs --report r.html -o json").output);
  EXPECT_EQ(json.root()["policy"].text(), "fcfs");
  EXPECT_EQ(json.root()["waitSeconds"]["max"].number(), 9);
  EXPECT_EQ(json.root()["comparedWith"].items().size(), 3);
  EXPECT_TRUE(mentions(read_file(folder / "r.html"), "<h1>jobs.csv on nodes.csv</h1>"));
  EXPECT_TRUE(mentions(simulate("--jobs jobs.csv --mode fill").output, "=b   NoRoom"));

  const std::map<std::string, std::string> refusals = {
      {"--jobs nodes.csv", "nodes.csv: line 1: found no header"},
      {"--jobs jobs.csv --placements ./jobs.csv", "it is an input too"},
      {"--jobs jobs.csv --report no/r.html", "its folder does not exist"},
      {"--jobs - --settings -", "only one file can be standard input"}};
  for (const auto& [flags, expected] : refusals) {
    const CommandResult result = simulate(flags);
    EXPECT_EQ(result.status, 2) << flags;
    EXPECT_TRUE(mentions(result.errors, expected));
  }
}

TEST(Check, AnswersNoWithTheFileAndTheLine) {
  const std::string example = source_directory() / "deploy/quotas.yaml";
  EXPECT_EQ(shell("weft check " + example).output, "The settings are valid, with 4 queues.\n");
  const CommandResult twice =
      shell("echo 'queues: [{name: vision}]' | weft check -o json - " + example);
  EXPECT_EQ(twice.status, 1);
  EXPECT_TRUE(mentions(twice.output, "defined twice, first in "));
  const CommandResult typo = shell(R"(printf 'evictions: true\r\nqeues: []' | weft check -)");
  EXPECT_EQ(typo.status, 1);
  EXPECT_TRUE(mentions(typo.errors,
                       R"(standard input: line 2: qeues: unknown key; did you mean "queues"?)"));
  EXPECT_EQ(shell("weft check /no/such/file").status, 2);
}

// Takes one document that has every key, and corrupts each of its values and keys in several ways.
TEST(Check, AgreesWithTheSchema) {
  const JsonValue whole = JsonValue::parse(R"({"version":1,"nodeSelector":{"pool":"gpu"},
      "levels":[{"name":"rack","label":"r"}],"restartHold":"2m","evictions":false,"unmatched":"refuse",
      "usageHalfLife":"1d","reservationTimeout":"1h30m","maxWait":"6h","reservationHorizon":"3d",
      "queues":[{"name":"q","namespaces":["a-*"],"guaranteed":{"gpu":0.5,"gpu/H100":"2"},
                 "limit":{"cpu":"500m","memory":"1Ti"},"weight":2,"costCenter":"c","minRuntime":"0",
                 "maxRuntime":"3d","grants":[{"gpu":1,"until":"2027-01-31T00:00:00Z","note":"n"}]}],
      "recut":[{"nodeSelector":{"pool":"mig"},"cooldown":"5m"}],
      "power":[{"level":"rack","domain":"r7","watts":40000}],
      "models":[{"match":"H100","watts":700,"costPerHour":2.5}]})");
  std::vector<JsonValue> cases = {whole};
  const JsonValue leaves = whole.flatten();
  for (const auto& leaf : leaves.items()) {
    const JsonValue::json_pointer path(leaf.key());
    for (const JsonValue& value :
         {JsonValue(-15), JsonValue("no such thing!"), JsonValue::array({1})}) {
      cases.emplace_back(whole)[path] = value;
    }
    if (!whole[path.parent_pointer()].is_object()) continue;
    cases.emplace_back(whole)[path.parent_pointer()].erase(path.back());
    cases.emplace_back(whole)[path.parent_pointer()]["unheardOf"] = 1;
  }

  const TempDirectory folder;
  Command validate{{"/usr/bin/python3", "-m", "jsonschema", "--output", "pretty"}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    write_file(folder / std::to_string(i), to_text(cases[i]));
    validate.arguments.push_back("--instance=" + folder / std::to_string(i));
  }
  validate.arguments.push_back(source_directory() / "deploy/settings.schema.json");
  const std::string verdicts = run_command(validate, 120s).output;
  int valid = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string file = folder / std::to_string(i);
    const CommandResult checked = run_command({{weft_program(), "check", file}}, 60s);
    valid += checked.status == 0 ? 1 : 0;
    EXPECT_EQ(checked.status == 0,
              static_cast<bool>(mentions(verdicts, fmt::format("[SUCCESS]===({})", file))))
        << checked.errors << to_text(JsonValue::diff(whole, cases[i]));
  }
  EXPECT_GT(valid, 20);
  EXPECT_GT(std::ssize(cases) - valid, 80);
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

TEST(Commands, MergeTheFilesOfKubeconfig) {
  const TempDirectory folder;
  write_file(folder / "a", "{current-context: c, contexts: [{name: c, context: {cluster: c}}]}");
  write_file(folder / "b", "clusters: [{name: c, cluster: {server: 'ftp://127.0.0.1:1'}}]");
  for (const char* command : {"top", "serve"}) {
    const CommandResult result =
        shell(fmt::format("unset KUBERNETES_SERVICE_HOST; cd {}; export KUBECONFIG=a:b; weft {}",
                          folder / "", command));
    EXPECT_TRUE(mentions(result.errors, R"(b: cluster "c": server: "ftp://127.0.0.1:1" is not)"));
  }
}

}  // namespace
}  // namespace weft
