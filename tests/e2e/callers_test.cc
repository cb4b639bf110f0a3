// Who is answered over TLS, and what they see.
#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <future>

#include "tests/e2e/cluster.h"
#include "tests/support/certificates.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

class Authorizer : public RealCluster {
 protected:
  void SetUp() override {
    create(Manifest::node("n1", 4));
    start_weft({"--tls-cert", own_.file, "--tls-key", own_.key_file, "--client-ca", scheduler_.file,
                "--grpc-listen", address_});
    plane().start_scheduler({.extender_url = extender_url(),
                             .ca_file = own_.file,
                             .cert_file = scheduler_.file,
                             .key_file = scheduler_.key_file});
    await([](auto&) { return ask({"queues", "--weft-namespace=default"}).status == 0; });
  }

  static std::string extender_url() { return replaced(plane().weft_url(), "http", "https"); }

  std::string kubeconfig_for(const std::string& user) const {
    const std::string file = directory_ / "kubeconfig";
    write_file(file,
               fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: c, "
                           "user: u, namespace: team}}}}],"
                           "clusters: [{{name: c, cluster: {{server: '{}', certificate-authority: "
                           "{}}}}}], users: [{{name: u, user: {{{}}}}}]}}",
                           plane().client().config().server.url, plane().directory() / "server.crt",
                           user));
    return file;
  }

  CommandResult ask_as(const std::string& user, std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--server", address_, "--tls-ca", own_.file});
    return ask(arguments, kubeconfig_for(user));
  }

  // One that the cluster's authority signed.
  std::string certificate_of(const std::string& subject) const {
    const CommandResult made = run_command(
        {{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
          "-noenc", "-subj", subject, "-CA", plane().directory() / "server.crt", "-CAkey",
          plane().directory() / "server.key", "-keyout", directory_ / "user.key", "-out",
          directory_ / "user.crt"}},
        60s);
    EXPECT_EQ(made.status, 0) << made.errors;
    return "client-certificate: user.crt, client-key: user.key";
  }

  // The ServiceAccount team/member and the group "team" may list that namespace's pods.
  std::string make_tenant() {
    std::ignore = plane().client().send(
        kube::Call::post("/api/v1/namespaces", R"({"metadata":{"name":"team"}})"));
    create_for_this_test(Manifest(
        R"({"apiVersion":"v1","kind":"ServiceAccount","metadata":{"name":"member","namespace":"team"}})"));
    create_for_this_test(Manifest(R"({"apiVersion":"rbac.authorization.k8s.io/v1","kind":"Role",
        "metadata":{"name":"look","namespace":"team"},"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["list"]}]})"));
    create_for_this_test(
        Manifest(R"({"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding",
        "metadata":{"name":"look","namespace":"team"},"roleRef":{"kind":"Role","name":"look"},
        "subjects":[{"kind":"ServiceAccount","name":"member","namespace":"team"},{"kind":"Group","name":"team"}]})"));
    const JsonDocument issued(
        plane()
            .client()
            .send(kube::Call::post("/api/v1/namespaces/team/serviceaccounts/member/token", "{}"))
            .body);
    return "token: " + issued.root()["status"]["token"].string();
  }

  TempDirectory directory_;
  Certificate own_{directory_, "weft"};
  Certificate scheduler_{directory_, "scheduler"};
  const std::string address_ = fmt::format("127.0.0.1:{}", sim::free_port());
};

TEST_F(Authorizer, AStrangerIsRefused) {
  const Certificate forged(directory_, "admin");
  for (const std::string user :
       {"", "token: guess", "client-certificate: admin.crt, client-key: admin.key",
        "client-certificate: scheduler.crt, client-key: scheduler.key"}) {
    for (const std::string command :
         {"queues", "top", "usage", "snapshot", "decisions", "jobs", "history"}) {
      const CommandResult result = ask_as(user, {command});
      EXPECT_EQ(result.status, 2) << user << command;
      EXPECT_TRUE(mentions(result.errors, "a client certificate that the cluster accepts"))
          << user << command;
    }
  }
  EXPECT_EQ(kube::Client({.server = {extender_url(), {.file = own_.file}}})
                .send(kube::Call::post("/bind", "{}"))
                .status,
            0);
  EXPECT_EQ(ask_as(certificate_of("/CN=root/O=system:masters"), {"snapshot"}).status, 0);
}

TEST_F(Authorizer, ATenantSeesOnlyItsOwnNamespacesPods) {
  const std::string token = make_tenant();
  create(Manifest::pod("secret", 4));
  placed("secret");
  const Manifest mine = Manifest::pod("mine", 1).merge(R"({"metadata":{"namespace":"team"}})");
  create_for_this_test(mine);
  event_on("mine", "NoRoom");
  write_file(directory_ / "theirs.json", Manifest::pod("theirs", 1).json());
  EXPECT_TRUE(mentions(ask({"explain", "mine", "-n", "team", "--weft-namespace=default"}).output,
                       "default/secret"));

  for (const std::string& user : {token, certificate_of("/CN=someone/O=team")}) {
    EXPECT_TRUE(mentions(ask_as(user, {"explain", "mine"}).output, "(another namespace's)"));
    EXPECT_TRUE(mentions(ask_as(user, {"history"}).output, "mine"));
    for (std::vector<std::string> allowed :
         std::vector<std::vector<std::string>>{{"explain", "mine"},
                                               {"jobs"},
                                               {"history"},
                                               {"top"},
                                               {"queues"},
                                               {"usage", "--by=namespace"}}) {
      allowed.emplace_back("-ojson");
      const CommandResult result = ask_as(user, allowed);
      EXPECT_EQ(result.status, 0) << result.errors;
      EXPECT_FALSE(mentions(result.output, "secret")) << result.output;
      EXPECT_FALSE(mentions(result.output, R"("namespace": "default")")) << result.output;
    }
    for (const auto& refused :
         std::vector<std::vector<std::string>>{{"explain", "secret", "-ndefault"},
                                               {"usage", "-ndefault"},
                                               {"jobs", "-ndefault"},
                                               {"history", "-ndefault"},
                                               {"history", "secret", "-ndefault"},
                                               {"decisions", "-ndefault"},
                                               {"snapshot"}}) {
      const CommandResult result = ask_as(user, refused);
      EXPECT_EQ(result.status, 2);
      EXPECT_TRUE(mentions(result.errors, "may not list"));
    }
    EXPECT_TRUE(mentions(ask_as(user, {"plan", "-f", directory_ / "theirs.json"}).errors,
                         R"(in namespace "default", not "team")"));
  }
}

TEST_F(Authorizer, CredentialsGoOnlyToAWeftThatTheUserNamed) {
  EXPECT_TRUE(mentions(ask({"queues"}).errors, R"(If you trust the one in "default")"));
}

TEST_F(Authorizer, NewCertificatesAreServedWithoutARestartAndBadOnesAreNot) {
  const std::string old_authority = read_file(own_.file);
  const auto reaches_extender = [&](const std::string& authority, const Certificate& as) {
    kube::Client client({.server = {extender_url(), {authority}},
                         .user = {.certificate = {.file = as.file}, .key = {.file = as.key_file}}});
    return client.send(kube::Call::post("/filter", "{}")).status != 0;
  };
  write_file(own_.key_file, "half written");
  await([&](auto&) {
    return reaches_extender(old_authority, scheduler_) &&
           mentions(plane().log("weft"), "keeping the last good");
  });

  const Certificate renewed(directory_, "weft");
  const Certificate next(directory_, "next");
  const Certificate last(directory_, "last");
  write_file(last.file, read_file(scheduler_.file));
  write_file(last.key_file, read_file(scheduler_.key_file));
  write_file(scheduler_.file, read_file(next.file));
  await([&](auto&) { return reaches_extender(read_file(renewed.file), next); });
  EXPECT_FALSE(reaches_extender(read_file(renewed.file), last));
  EXPECT_FALSE(reaches_extender(old_authority, next));
  await([&](auto&) {
    return ask({"queues", "--server", address_, "--tls-ca", renewed.file}).status == 0;
  });
  await([](auto&) { return ask({"queues", "--weft-namespace=default"}).status == 0; });
}

TEST_F(Authorizer, AnyoneMayAskForHealthAndReflection) {
  const auto channel = grpc::CreateChannel(address_, grpc::SslCredentials({read_file(own_.file)}));
  const auto call = [&](const std::string& method, const std::string& request) {
    grpc::ClientContext context;
    const grpc::Slice bytes(request);
    const grpc::ByteBuffer question(&bytes, 1);
    grpc::ByteBuffer answer;
    std::promise<grpc::Status> status;
    grpc::GenericStub(channel).UnaryCall(&context, method, {}, &question, &answer,
                                         [&](const grpc::Status& done) { status.set_value(done); });
    EXPECT_EQ(status.get_future().get().error_message(), "") << method;
    grpc::Slice whole;
    std::ignore = answer.DumpToSingleSlice(&whole);
    return std::string(whole.begin(), whole.end());
  };
  // Field 1 is the service, and in the answer the status, where 1 is SERVING. Field 7 lists
  // services.
  EXPECT_EQ(call("/grpc.health.v1.Health/Check", "\x0a\x0fweft.v1.Inquiry"), "\x08\x01");
  EXPECT_TRUE(
      mentions(call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", "\x3a\x01*"),
               "weft.v1.Inquiry"));
}

}  // namespace
}  // namespace weft
