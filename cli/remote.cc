#include "cli/remote.h"

#include <grpc/support/log.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "base/clock.h"
#include "cli/discovery.h"
#include "query/query_service.h"
#include "server/http/http_server.h"

namespace weft::cli {
namespace {

class Remote : public Answerer {
 public:
  explicit Remote(const AskingFlags& flags) : flags_(flags) {
    // Silence gRPC, which would log each failed connection attempt.
    if (environment("GRPC_VERBOSITY").empty()) gpr_set_log_function([](gpr_log_func_args*) {});
    open();
  }

  void reopen() override {
    tunnel_.reset();
    token_.clear();
    open();
  }

  Time now() const override { return wall_now(); }

  // On the wire a unary response is a stream of one message, so this handles every method.
  void ask(std::string_view method, const std::string& question, const Take& take) override {
    // gRPC's stub for calls by name is asynchronous. Each step is awaited before the next begins.
    grpc::CompletionQueue queue;
    const auto succeeds = [&queue] {
      void* tag = nullptr;
      bool is_ok = false;
      return queue.Next(&tag, &is_ok) && is_ok;
    };
    grpc::ClientContext context;
    if (method != "WatchDecisions") {
      context.set_deadline(std::chrono::system_clock::now() + flags_.patience);
    }
    if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
    const std::string path = fmt::format("/weft.v1.Inquiry/{}", method);
    const grpc::Slice bytes(question);
    const auto call = grpc::GenericStub(channel_).PrepareCall(&context, path, &queue);
    call->StartCall(call.get());
    if (succeeds()) {
      call->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, call.get());
      succeeds();  // If the write fails, the status says why.
    }
    while (true) {
      grpc::ByteBuffer message;
      call->Read(&message, call.get());
      if (!succeeds()) break;
      grpc::Slice whole;
      std::ignore = message.DumpToSingleSlice(&whole);
      take({reinterpret_cast<const char*>(whole.begin()), whole.size()});
    }
    grpc::Status status;
    call->Finish(&status, call.get());
    succeeds();
    if (status.error_code() == grpc::StatusCode::PERMISSION_DENIED) {
      throw Denied(status.error_message());
    }
    if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
      throw Unauthenticated(status.error_message());
    }
    if (status.error_code() == grpc::StatusCode::INVALID_ARGUMENT) {
      throw BadInput("{}", status.error_message());
    }
    if (status.error_code() == grpc::StatusCode::NOT_FOUND) throw NotFound(status.error_message());
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
      throw std::runtime_error(
          fmt::format("the service is older than this command, and has no method {}", method));
    }
    if (!status.ok()) throw std::runtime_error(status.error_message());
  }

 private:
  void open() { flags_.server.empty() ? discover() : connect_as_told(); }

  void discover() {
    const std::optional<kube::Config> cluster = flags_.find_cluster();
    if (!cluster) {
      throw BadInput("there is no kubeconfig; give --kubeconfig, --server or --snapshot");
    }
    kube::Client client(*cluster);
    std::string ns;
    Endpoint endpoint = find_endpoint(client, flags_, ns);
    const bool uses_tls = !endpoint.authority.empty();
    if (connect(endpoint, uses_tls, endpoint.pod.empty() ? 10s : 1500ms)) return;
    const std::string failure = "cannot reach weft at " + endpoint.address;
    if (endpoint.pod.empty()) {
      throw std::runtime_error(failure + "; if it does not run, try --direct");
    }
    in_context(failure + ", nor by `kubectl port-forward`",
               [&] { tunnel_.emplace(endpoint, ns, flags_); });
    endpoint.address = tunnel_->address();
    if (!connect(endpoint, uses_tls, 10s)) {
      throw std::runtime_error(failure + ", nor by `kubectl port-forward`");
    }
  }

  void connect_as_told() {
    const ListenAddress address =
        in_context("--server", [&] { return ListenAddress::parse(flags_.server); });
    Endpoint endpoint{.address = address.to_string()};
    if (flags_.tls_ca.empty() && address.is_loopback() &&
        connect(endpoint, /*uses_tls=*/false, 10s)) {
      return;
    }
    std::string doubt;
    try {
      if (const auto cluster = flags_.tls_ca.empty() ? flags_.find_cluster() : std::nullopt) {
        kube::Client client(*cluster);
        std::string ns;
        endpoint = find_endpoint(client, flags_, ns);
        endpoint.address = address.to_string();
      }
    } catch (const BadInput& error) {
      doubt = fmt::format(" (its CA is not known: {})", error.what());
    }
    if (connect(endpoint, /*uses_tls=*/true, 10s)) return;
    throw std::runtime_error(fmt::format(
        "nothing answers at {}, or its certificate cannot be verified{}", endpoint.address, doubt));
  }

  bool connect(const Endpoint& endpoint, bool uses_tls, Duration patience) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    const std::string& name =
        flags_.tls_server_name.empty() ? endpoint.tls_name : flags_.tls_server_name;
    if (uses_tls && !name.empty()) arguments.SetSslTargetNameOverride(name);
    // Otherwise a new channel would inherit the back-off of an earlier one that failed.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    if (ListenAddress::parse(endpoint.address).is_loopback()) {
      arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    }
    channel_ = grpc::CreateCustomChannel(
        "dns:///" + endpoint.address,
        uses_tls ? identify(endpoint) : grpc::InsecureChannelCredentials(), arguments);
    const auto deadline = std::chrono::system_clock::now() + patience;
    grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
    while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) &&
           channel_->WaitForStateChange(state, deadline)) {
      state = channel_->GetState(/*try_to_connect=*/true);
    }
    return state == GRPC_CHANNEL_READY;
  }

  // Loads the caller's credentials from the kubeconfig. They are never sent without TLS.
  std::shared_ptr<grpc::ChannelCredentials> identify(const Endpoint& endpoint) {
    const kube::Config cluster = flags_.find_cluster().value_or(kube::Config());
    if (!cluster.user.impersonation_headers.empty()) {
      throw BadInput("the kubeconfig impersonates another user, which weft cannot; try --direct");
    }
    const auto credentials = kube::CredentialSource(cluster).get(wall_now());
    token_ = credentials->token;
    return grpc::SslCredentials(
        {flags_.tls_ca.empty() ? endpoint.authority : read_file(flags_.tls_ca), credentials->key,
         credentials->certificate});
  }

  const AskingFlags& flags_;
  std::optional<Tunnel> tunnel_;
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

}  // namespace

std::unique_ptr<Answerer> open_remote(const AskingFlags& flags) {
  return std::make_unique<Remote>(flags);
}

}  // namespace weft::cli
