// What the query commands share: their flags, and the source of their answers.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/time.h"
#include "cli/subcommand.h"
#include "kube/config.h"
#include "query/messages.h"

namespace weft::cli {

struct AskingFlags {
  std::string ns;
  std::string output = "text";
  std::string server;
  std::string tls_ca;
  std::string tls_server_name;
  std::string kubeconfig;
  std::string context;
  std::string weft_namespace;
  std::string scheduler_name = "weft";
  std::string snapshot;
  bool direct = false;
  Duration patience = 5min;  // For one answer of the service. No flag sets it.

  // Returns a command's `own` options, followed by the shared ones.
  std::vector<Option> with(std::vector<Option> own,
                           std::vector<std::string> formats = {"text", "json"});

  // Finds the cluster's configuration as kubectl does. Returns nothing if there is none.
  std::optional<kube::Config> find_cluster() const;
  // The same, but throws BadInput if there is none.
  kube::Config require_cluster() const;
  // Returns the namespace given with -n, or else the kubeconfig's.
  std::string own_namespace() const;
  // The same, unless the name is NAMESPACE/KIND/NAME and -n is not given.
  std::string namespace_of(std::string_view name) const;
};

class Denied : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Unauthenticated : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Answers queries from the service, the cluster itself or a snapshot. Messages are serialized, as
// in QueryService.
class Answerer {
 public:
  using Take = std::function<void(std::string_view answer)>;

  static std::unique_ptr<Answerer> open(const AskingFlags& flags);
  Answerer() = default;
  virtual ~Answerer() = default;
  Answerer(const Answerer&) = delete;
  Answerer& operator=(const Answerer&) = delete;

  // `take` is called for each message of the response. Throws on failure.
  virtual void ask(std::string_view method, const std::string& question, const Take& take) = 0;
  // Finds the service and loads the caller's credentials again, or reads the cluster again. If this
  // throws, it must succeed before the next query.
  virtual void reopen() = 0;
  // The time that the answers describe.
  virtual Time now() const = 0;
};

// Sends a query. Without -n, the query covers the whole cluster, and if that is denied, it is
// repeated for the caller's own namespace.
// `request` keeps the namespace for which it was answered.
void ask(Answerer& answerer, const AskingFlags& flags, std::string_view method, auto& request,
         const Answerer::Take& take) {
  if (request.namespace_().empty()) request.set_namespace_(flags.ns);
  try {
    answerer.ask(method, request.SerializeAsString(), take);
  } catch (const Denied&) {
    if (!request.namespace_().empty()) throw;
    request.set_namespace_(flags.own_namespace());
    answerer.ask(method, request.SerializeAsString(), take);
  }
}

void ask(const AskingFlags& flags, std::string_view method, auto request,
         const Answerer::Take& take) {
  ask(*Answerer::open(flags), flags, method, request, take);
}

template <typename Response>
Response ask(const AskingFlags& flags, std::string_view method, const auto& request) {
  Response response;
  ask(flags, method, request, [&](std::string_view answer) { response = parse<Response>(answer); });
  return response;
}

// The returned text ends with a newline.
std::string to_json(const google::protobuf::Message& message, bool on_one_line = false);

}  // namespace weft::cli
