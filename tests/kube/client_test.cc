#include "kube/client.h"

#include <cstdlib>

#include "demo/control_plane.h"
#include "kube/watcher.h"
#include "tests/kube/scripted_server.h"
#include "tests/support/checks.h"

namespace weft::kube {
namespace {

using Script = std::deque<ScriptedServer::Answer>;

struct Kube : testing::Test {
  // `cluster` and `user` are the insides of YAML flow mappings.
  Config config(const std::string& url, const std::string& user,
                const std::string& cluster = "certificate-authority: server.crt") const {
    write_file(
        directory / "kubeconfig",
        fmt::format("\uFEFFcurrent-context: c\r\n"
                    "contexts: [{{name: c, context: {{cluster: c, user: u, namespace: mine}}}}]\r\n"
                    "clusters: [{{name: c, cluster: {{server: '{}/', {}}}}}]\r\n"
                    "users: [{{name: u, user: {{{}}}}}]\r\n",
                    url, cluster, user));
    return read_kubeconfig(directory / "kubeconfig");
  }

  static std::string base64_of(const std::string& file) {
    return run_command({{"base64", "-w0", file}}, 60s).output;
  }

  TempDirectory directory;
  Certificate certificate{directory, "server"};
};

TEST_F(Kube, VerifiesTheServer) {
  const Certificate named(directory, "named", "DNS:api.example.test");
  const ScriptedServer server(named, Script(9));
  const std::map<std::string, bool> clusters = {
      {"certificate-authority: named.crt, tls-server-name: api.example.test", true},
      {"tls-server-name: api.example.test, certificate-authority-data: " + base64_of(named.file),
       true},
      {"insecure-skip-tls-verify: true", true},
      {"certificate-authority: named.crt", false},
      {"certificate-authority: named.crt, tls-server-name: named", false},
      {"certificate-authority: server.crt, tls-server-name: api.example.test", false},
      {"tls-server-name: api.example.test", false}};
  for (const auto& [cluster, trusted] : clusters) {
    EXPECT_EQ(Client(config(server.url(), "token: t", cluster)).send(Call::get("/")).ok(), trusted)
        << cluster;
  }
  EXPECT_EQ(server.questions().size(), 3U);
}

TEST_F(Kube, PresentsAClientCertificate) {
  const Certificate mine(directory, "client");
  const ScriptedServer server(certificate, Script(9), mine.file);
  const auto admitted = [&](const std::string& user) {
    return Client(config(server.url(), user)).send(Call::get("/")).ok();
  };
  EXPECT_TRUE(admitted("client-certificate: client.crt, client-key: client.key"));
  EXPECT_TRUE(admitted(fmt::format("client-certificate-data: {}, client-key-data: {}",
                                   base64_of(mine.file), base64_of(mine.key_file))));
  EXPECT_FALSE(admitted("token: t"));
}

TEST_F(Kube, ReadsARotatedTokenAfterA401OnTheSameConnection) {
  const ScriptedServer server(certificate, {{}, {401}, {}});
  write_file(directory / "token", "old\n");
  Client client(config(server.url(), "tokenFile: token"));
  EXPECT_TRUE(client.send(Call::get("/")).ok());
  write_file(directory / "token", "new\n");
  EXPECT_TRUE(client.send(Call::post("/", "{}")).ok());
  const auto questions = server.questions();
  EXPECT_EQ(questions.at(1).authorization + ", " + questions.at(2).authorization,
            "Bearer old, Bearer new");
  EXPECT_EQ(questions.at(0).from_port, questions.at(2).from_port);
}

TEST_F(Kube, ReadsFilesAgainEachMinuteAndOutlivesTheirAbsence) {
  write_file(directory / "token", "old");
  const Config read = config("https://127.0.0.1:1", "tokenFile: token");
  CredentialSource source(read);
  EXPECT_EQ(source.get(Time(1h))->token, "old");
  write_file(directory / "token", "new");
  EXPECT_EQ(source.get(Time(1h + 59s))->token, "old");
  EXPECT_EQ(source.get(Time(1h + 60s))->token, "new");
  std::filesystem::remove(directory / "token");
  EXPECT_EQ(source.get(Time(2h))->token, "new");
}

TEST_F(Kube, RunsAnExecPluginAgainWhenItsAnswerExpires) {
  write_file(directory / "plugin", R"sh(#!/bin/sh
case $KUBERNETES_EXEC_INFO in *'"server":"https://127.0.0.1:1"'*) ;; *) exit 1 ;; esac
echo >> "$0.runs"
printf '{"apiVersion":"v","status":{"token":"%s-%s-%s","expirationTimestamp":"1970-01-01T02:00:00Z"}}' "$1" "$WORD" "$(wc -l < "$0.runs")"
)sh");
  std::filesystem::permissions(directory / "plugin", std::filesystem::perms::owner_all);
  const Config read = config("https://127.0.0.1:1",
                             "exec: {apiVersion: v, command: ./plugin, args: [a], "
                             "env: [{name: WORD, value: b}], provideClusterInfo: true}");
  CredentialSource source(read);
  EXPECT_EQ(source.get(Time(1h))->token, "a-b-1");
  EXPECT_EQ(source.get(Time(1h + 30min))->token, "a-b-1");
  EXPECT_EQ(source.get(Time(2h))->token, "a-b-2");
}

TEST_F(Kube, RefusesCredentialsItCannotUseByName) {
  const std::map<std::string, std::string> users = {
      {"auth-provider: {name: oidc}", R"(user "u": auth-provider is not supported)"},
      {"tokenFile: none", "none: No such file"},
      {"exec: {command: no-such-plugin, installHint: Get it.}",
       R"("no-such-plugin": cannot find it. Get it.)"},
      {"exec: {command: sh, args: [-c, 'echo denied >&2; exit 4']}", "status 4: denied"},
      {"client-key-data: c2VjcmV0éééé", R"(user "u": line 4: client-key-data: it is not base64)"},
      {"token: [", "not a valid kubeconfig"}};
  for (const auto& [user, message] : users) {
    EXPECT_TRUE(mentions(
        refusal_of([&] { const Client client(config("https://127.0.0.1:1", user)); }), message));
  }
}

TEST_F(Kube, MergesKubeconfigsAsKubectlDoes) {
  std::filesystem::create_directory(directory / "other");
  write_file(directory / "empty", "");
  write_file(directory / "first", R"(
contexts: [{name: a, context: {cluster: c, user: u, namespace: first}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}])");
  write_file(directory / "other/second", R"(
current-context: a
contexts: [{name: a, context: {namespace: second}}, {name: b, context: {cluster: none}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:2", tls-server-name: second}}]
users: [{name: u, user: {tokenFile: token}}])");
  write_file(directory / "third", "current-context: b");
  const std::string paths =
      fmt::format(":{0}missing:{0}empty:{0}first:{0}other/second:{0}third", directory / "");
  const Config read = merge_kubeconfigs(paths).value();
  EXPECT_EQ(std::tie(read.server.url, read.server.tls_name, read.ns, read.user.token.file),
            std::tuple("https://127.0.0.1:1", "", "first", directory / "other/token"));
  EXPECT_TRUE(mentions(refusal_of([&] { merge_kubeconfigs(paths, "b"); }),
                       R"(third: there is no cluster named "none")"));
  EXPECT_FALSE(merge_kubeconfigs(directory / "missing"));
  write_file(directory / "third", "[");
  EXPECT_TRUE(mentions(refusal_of([&] { merge_kubeconfigs(paths); }), "third: line 1"));
  write_file(directory / "third", "users:\n- name: u\n\tuser:\n\t\ttoken: t\n");
  EXPECT_TRUE(mentions(refusal_of([&] { merge_kubeconfigs(paths); }), "not tabs"));
  write_file(directory / "third", "```yaml\nusers: []\n```\n");
  EXPECT_TRUE(mentions(refusal_of([&] { merge_kubeconfigs(paths); }), "backticks"));
}

TEST(Escape, KeepsANameInItsSegment) {
  EXPECT_EQ(escape("a.b-c/d?é %"), "a.b-c%2Fd%3F%C3%A9%20%25");
  EXPECT_EQ(escape(".."), "%2E%2E");
  EXPECT_EQ(escape(std::string_view("abc").substr(0, 0)), "");
}

TEST_F(Kube, FindsItsWayInACluster) {
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  write_file(directory / "namespace", "mine\n");
  const Config read = in_cluster_config(directory / "");
  EXPECT_EQ(std::tie(read.server.url, read.ns, read.user.token.file),
            std::tuple("https://[::1]:443", "mine", directory / "token"));
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_TRUE(mentions(refusal_of([] { in_cluster_config(); }), "--kubeconfig"));
}

TEST_F(Kube, WaitsOutThrottlingButNeverRepeatsAWriteThatMayHaveLanded) {
  const ScriptedServer server(
      certificate, {{429, {"slow down"}, true}, {201}, {504, {R"({"message":"late"})"}, true}});
  Client client(config(server.url(), "token: t"));
  EXPECT_EQ(client.send(Call::post("/", "{}")).status, 201);
  EXPECT_EQ(client.send(Call::post("/", "{}")).error(), "HTTP 504: late");
}

TEST_F(Kube, AcceptsCompressionExceptInAWatch) {
  const ScriptedServer server(certificate, {{200, {"{}"}}, {200, {"{}"}}});
  Client client(config(server.url(), "token: t"));
  Call call = Call::get("/");
  EXPECT_TRUE(client.send(call).ok());
  call.stream = [](std::string_view) { return true; };
  EXPECT_TRUE(client.send(call).ok());
  EXPECT_EQ(server.questions().at(0).accepted_encodings, "gzip");
  EXPECT_EQ(server.questions().at(1).accepted_encodings, "");
}

TEST_F(Kube, DoesNotWaitOutADisruptionBudget) {
  const ScriptedServer server(
      certificate, {{429, {R"({"details":{"causes":[{"reason":"DisruptionBudget"}]}})"}, true}});
  EXPECT_EQ(Client(config(server.url(), "token: t")).send(Call::post("/", "{}")).status, 429);
}

TEST_F(Kube, GoesByTheServersClockWhereThatDiffers) {
  const ScriptedServer server(certificate, {{.date = "Sun, 06 Nov 1994 08:49:37 GMT"}});
  Client client(config(server.url(), "token: t"));
  EXPECT_TRUE(client.send(Call::get("/")).ok());
  EXPECT_TRUE(mentions(format_time(client.server_now()), "1994-11-06T08:"));
}

TEST_F(Kube, KeepsNamesInsideTheirPathSegment) {
  EXPECT_EQ(object_path("..", "pods", "a/b?c d.e"),
            "/api/v1/namespaces/%2E%2E/pods/a%2Fb%3Fc%20d.e");
}

std::string object(const std::string& uid, int version = 1) {
  return fmt::format(R"({{"metadata":{{"uid":"{}","resourceVersion":"{}"}}}})", uid, version);
}
std::string page(int version, const std::string& items, const std::string& rest = "") {
  return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                     version, rest, items);
}
std::string event(const std::string& type, const std::string& body) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, body);
}

TEST_F(Kube, WatchesThroughEveryKindOfBreak) {
  const std::string added = event("ADDED", object("c", 11));
  const std::vector<std::pair<std::string, ScriptedServer::Answer>> exchanges = {
      {"limit=500", {200, {page(5, object("stale"), "x")}}},
      {"continue=x", {410}},
      {"limit=500", {200, {page(10, object("a") + ',' + object("bad"), "y/=")}}},
      {"continue=y%2F%3D", {200, {page(10, "", "z")}}},
      {"continue=z", {200, {page(10, object("b"))}}},
      {"resourceVersion=10&",
       {200,
        {added.substr(0, 9), added.substr(9) + event("DELETED", object("a", 12)), R"({"type":"AD)"},
        false,
        true}},
      {"resourceVersion=12&", {200, {event("BOOKMARK", object("", 20))}}},
      {"resourceVersion=20&", {500}},
      {"resourceVersion=20&", {200, {event("ERROR", R"({"code":410})")}}},
      {"limit=500", {200, {page(30, object("c") + ',' + object("bad"))}}},
      {"resourceVersion=30&", {410}},
      {"limit=500", {200, {page(40, object("bad"))}}}};
  Script script;
  for (const auto& [question, answer] : exchanges) script.push_back(answer);
  const ScriptedServer server(certificate, script);
  Client client(config(server.url(), "token: t"));

  std::string heard;
  const auto upsert = [&](Json each) {
    if (each["metadata"]["uid"].text() == "bad") throw BadInput("unreadable");
    heard += " +" + each["metadata"]["uid"].string();
  };
  {
    const Watcher watcher(
        client, "/things",
        {upsert, [&](const ObjectId& id) { heard += " -" + id.uid; }, [&] { heard += " listed"; }});
    ASSERT_TRUE(sim::wait_until([&] { return server.questions().size() > exchanges.size(); }, 60s));
  }
  EXPECT_EQ(heard, " +stale +a +b -stale listed +c -a +c -b listed -c listed");
  for (std::size_t i = 0; i < exchanges.size(); ++i) {
    EXPECT_TRUE(mentions(server.questions()[i].target, exchanges[i].first));
  }
}

}  // namespace
}  // namespace weft::kube
