#include "base/encoding.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/asking.h"
#include "kube/client.h"
#include "server/http/issuer.h"

namespace weft::cli {
namespace {

struct MakeSecretsFlags : AskingFlags {
  std::string prefix = "weft-tls";
  HostNames names;
};

// One Secret of type kubernetes.io/tls, as it was when this object was made.
class TlsSecret {
 public:
  TlsSecret(kube::Client& client, std::string ns, std::string name)
      : client_(client), ns_(std::move(ns)), name_(std::move(name)) {
    const kube::Reply reply = client_.send(kube::Call::get(path()));
    if (reply.status == 404) return;
    if (!reply.ok()) throw BadInput("cannot read the Secret {}: {}", quote(name_), reply.error());
    const JsonDocument secret(reply.body);
    const Json data = secret.root()["data"];
    version_ = secret.root()["metadata"]["resourceVersion"].string();
    pair_ = {decode_base64(data["tls.crt"].text()), decode_base64(data["tls.key"].text())};
  }

  const std::string& name() const { return name_; }
  bool exists() const { return !version_.empty(); }
  const KeyPair& pair() const { return pair_; }

  // Fails if someone else has written the Secret since it was read. The annotations stop Argo CD
  // from pruning a Secret that an earlier version of the chart rendered.
  void save(const KeyPair& pair, const KeyPair& authority) const {
    JsonValue secret = {{"metadata",
                         {{"name", name_},
                          {"annotations",
                           {{"argocd.argoproj.io/sync-options", "Prune=false"},
                            {"argocd.argoproj.io/compare-options", "IgnoreExtraneous"}}}}},
                        {"data",
                         {{"ca.crt", encode_base64(authority.certificate)},
                          {"tls.crt", encode_base64(pair.certificate)},
                          {"tls.key", encode_base64(pair.key)}}}};
    if (exists()) {
      secret["metadata"]["resourceVersion"] = version_;
    } else {
      secret["type"] = "kubernetes.io/tls";
    }
    const std::string collection = fmt::format("/api/v1/namespaces/{}/secrets", kube::escape(ns_));
    const kube::Reply reply =
        client_.send(exists() ? kube::Call::merge_patch(path(), to_text(secret))
                              : kube::Call::post(collection, to_text(secret)));
    if (!reply.ok()) throw BadInput("cannot write the Secret {}: {}", quote(name_), reply.error());
    print(fmt::format("{} {}.\n", pair.certificate == pair_.certificate ? "Kept" : "Issued",
                      printable(name_)));
  }

 private:
  std::string path() const { return kube::object_path(ns_, "secrets", name_); }

  kube::Client& client_;
  const std::string ns_;
  const std::string name_;
  std::string version_;
  KeyPair pair_;
};

Exit run(const MakeSecretsFlags& flags) {
  kube::Client client(flags.require_cluster());
  const std::string ns = flags.own_namespace();
  const TlsSecret ca(client, ns, flags.prefix + "-ca");
  const TlsSecret server(client, ns, flags.prefix + "-server");
  const TlsSecret caller(client, ns, flags.prefix + "-client");

  const KeyPair authority = ca.exists() ? ca.pair() : make_authority(ca.name());
  const auto keep_or_issue = [&](const TlsSecret& secret, const HostNames& names) {
    return in_context(
        fmt::format("cannot issue {} from {}", quote(secret.name()), quote(ca.name())), [&] {
          return is_issued_for(secret.pair(), authority, names)
                     ? secret.pair()
                     : issue_certificate(authority, secret.name(), names);
        });
  };
  const KeyPair for_server = keep_or_issue(server, flags.names);
  const KeyPair for_caller = keep_or_issue(caller, {});
  // The CA goes first, so that a run that is cut short or races with another leaves only one.
  ca.save(authority, authority);
  server.save(for_server, authority);
  caller.save(for_caller, authority);
  return Exit::done;
}

}  // namespace

Subcommand make_secrets_command() {
  const auto flags = std::make_shared<MakeSecretsFlags>();
  return {
      .name = "make-secrets",
      .summary = "Make the Secrets of weft's mutual TLS, keeping those that still serve",
      .examples = "  weft make-secrets -n weft-system --dns weft.weft-system.svc --ip 127.0.0.1",
      .options = {{"--prefix", &flags->prefix,
                   "The Secrets are PREFIX-ca, PREFIX-server and PREFIX-client", "PREFIX"},
                  {.names = "--dns",
                   .value = &flags->names.dns,
                   .help = "The DNS names in the server's certificate",
                   .placeholder = "NAME",
                   .required = true},
                  {"--ip", &flags->names.addresses, "Its IP addresses", "ADDRESS"},
                  {"-n,--namespace", &flags->ns, "Default: the kubeconfig's", "NS"},
                  {"--kubeconfig", &flags->kubeconfig, "Default: $KUBECONFIG, else ~/.kube/config",
                   "FILE"},
                  {"--context", &flags->context, "The kubeconfig context to use", "NAME"}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
