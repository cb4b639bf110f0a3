#include "server/api/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <proto/weft.grpc.pb.h>

#include <semaphore>

#include "base/clock.h"
#include "base/errors.h"
#include "codec/offline/manifests.h"
#include "query/privacy.h"
#include "server/api/authorizer.h"

namespace weft {
namespace {

using grpc::ServerContext;
using grpc::Status;
using grpc::StatusCode;

constexpr int kMaxThreads = 96;
constexpr int kMaxWatchers = 64;  // Each WatchDecisions stream occupies a thread.
constexpr int kIdleMilliseconds = 120'000;
constexpr int kHandshakeMilliseconds = 10'000;
constexpr std::size_t kPartBytes = 1U << 20;
constexpr unsigned kRereadSeconds = 1;

// gRPC can verify a client certificate only against a CA file. The cluster's CA is in a ConfigMap,
// so Authorizer verifies the certificate instead.
std::shared_ptr<grpc::ServerCredentials> credentials_for(const TlsFiles& tls) {
  namespace ex = grpc::experimental;
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  ex::TlsServerCredentialsOptions options(std::make_shared<ex::FileWatcherCertificateProvider>(
      tls.key, tls.certificate, kRereadSeconds));
  options.watch_identity_key_cert_pairs();
  options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY);
  return ex::TlsServerCredentials(options);
}

Authorizer::Question read_identity(const ServerContext& context) {
  Authorizer::Question question;
  if (const auto header = context.client_metadata().find("authorization");
      header != context.client_metadata().end()) {
    const std::string_view value(header->second.data(), header->second.size());
    if (value.starts_with("Bearer ") || value.starts_with("bearer ")) {
      question.token = value.substr(7);
    }
  }
  for (const char* property :
       {GRPC_X509_PEM_CERT_PROPERTY_NAME, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME}) {
    for (const grpc::string_ref& pem : context.auth_context()->FindPropertyValues(property)) {
      question.certificates.append(pem.data(), pem.size());
    }
  }
  return question;
}

Status status_of(const HttpReply& reply) {
  switch (reply.status) {
    case 200: return Status::OK;
    case 400: return {StatusCode::INVALID_ARGUMENT, reply.body};
    case 404: return {StatusCode::NOT_FOUND, reply.body};
    case 503: return {StatusCode::UNAVAILABLE, reply.body};
    default: return {StatusCode::INTERNAL, reply.body};
  }
}

std::string_view name_of(StatusCode code) {
  switch (code) {
    case StatusCode::OK: return "OK";
    case StatusCode::INVALID_ARGUMENT: return "InvalidArgument";
    case StatusCode::NOT_FOUND: return "NotFound";
    case StatusCode::PERMISSION_DENIED: return "PermissionDenied";
    case StatusCode::RESOURCE_EXHAUSTED: return "ResourceExhausted";
    case StatusCode::UNAVAILABLE: return "Unavailable";
    case StatusCode::UNAUTHENTICATED: return "Unauthenticated";
    default: return "Internal";
  }
}

}  // namespace

class GrpcServer::Running final : public v1::Inquiry::Service {
 public:
  Running(Options options, Metrics& metrics)
      : options_(std::move(options)), metrics_(metrics), client_(options_.cluster) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ResourceQuota quota;
    quota.SetMaxThreads(kMaxThreads);
    server_ =
        grpc::ServerBuilder()
            .AddListeningPort(options_.address.to_string(), credentials_for(options_.tls), &port_)
            .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
            .AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMilliseconds)
            .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds)
            .SetMaxReceiveMessageSize(Manifests::kMaxBytes + 4096)
            .SetResourceQuota(quota)
            .RegisterService(this)
            .BuildAndStart();
    if (!server_) throw BadInput("cannot listen on {} for gRPC", options_.address.to_string());
    server_->GetHealthCheckService()->SetServingStatus(v1::Inquiry::service_full_name(), true);
  }

  ~Running() override { server_->Shutdown(std::chrono::system_clock::now() + 200ms); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  int port() const { return port_; }

  Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                 v1::ExplainResponse* out) override {
    return counted("Explain", *context, *request, *out);
  }
  Status Plan(ServerContext* context, const v1::PlanRequest* request,
              v1::PlanResponse* out) override {
    return counted("Plan", *context, *request, *out);
  }
  Status ListQueues(ServerContext* context, const v1::ListQueuesRequest* request,
                    v1::ListQueuesResponse* out) override {
    return counted("ListQueues", *context, *request, *out);
  }
  Status GetClusterMap(ServerContext* context, const v1::GetClusterMapRequest* request,
                       v1::ClusterMap* out) override {
    return counted("GetClusterMap", *context, *request, *out);
  }
  Status GetNode(ServerContext* context, const v1::GetNodeRequest* request,
                 v1::NodeDetail* out) override {
    return counted("GetNode", *context, *request, *out);
  }
  Status GetUsage(ServerContext* context, const v1::GetUsageRequest* request,
                  v1::Usage* out) override {
    return counted("GetUsage", *context, *request, *out);
  }
  Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                  v1::ListJobsResponse* out) override {
    return counted("ListJobs", *context, *request, *out);
  }
  Status GetHistory(ServerContext* context, const v1::GetHistoryRequest* request,
                    v1::GetHistoryResponse* out) override {
    return counted("GetHistory", *context, *request, *out);
  }

  Status TakeSnapshot(ServerContext* context, const v1::TakeSnapshotRequest* /*request*/,
                      grpc::ServerWriter<v1::SnapshotPart>* out) override {
    bool is_tenant = false;
    if (const Status refusal = admit(*context, "", /*nodes_too=*/true, is_tenant); !refusal.ok()) {
      return count("TakeSnapshot", refusal);
    }
    const HttpReply reply = options_.answer("TakeSnapshot", "");
    v1::SnapshotPart part;
    for (std::size_t at = 0; reply.status == 200 && at < reply.body.size(); at += kPartBytes) {
      part.set_text(reply.body.substr(at, kPartBytes));
      if (!out->Write(part)) break;
    }
    return count("TakeSnapshot", status_of(reply));
  }

  Status WatchDecisions(ServerContext* context, const v1::WatchDecisionsRequest* request,
                        grpc::ServerWriter<v1::Decisions>* out) override {
    if (!watchers_.try_acquire()) {
      return count("WatchDecisions",
                   {StatusCode::RESOURCE_EXHAUSTED, "too many clients are watching decisions"});
    }
    const Status status = relay_decisions(*context, *request, *out);
    watchers_.release();
    return count("WatchDecisions", status);
  }

 private:
  // The caller is authorized again for each batch, so the stream ends if it loses its permissions.
  Status relay_decisions(ServerContext& context, v1::WatchDecisionsRequest request,
                         grpc::ServerWriter<v1::Decisions>& out) {
    for (bool is_first = true; !context.IsCancelled(); is_first = false) {
      v1::Decisions news;
      const Status status = ask("WatchDecisions", context, request, news);
      if (!is_first && status.error_code() == StatusCode::UNAVAILABLE) {
        sleep_for(500ms);  // The leader is changing.
        continue;
      }
      if (!status.ok()) return status;
      request.set_after(news.cursor());
      if ((is_first || news.follows_a_gap() || !news.decisions().empty()) && !out.Write(news)) {
        break;
      }
    }
    return Status::OK;
  }

  Status admit(const ServerContext& context, const std::string& ns, bool nodes_too,
               bool& is_tenant) {
    if (options_.tls.certificate.empty()) return Status::OK;
    Authorizer::Question question = read_identity(context);
    question.ns = ns;
    question.nodes_too = nodes_too;
    const auto [access, why] = authorizer_.check(question);
    is_tenant = access != Authorizer::Answer::everything;
    if (access == Authorizer::Answer::refused) return {StatusCode::PERMISSION_DENIED, why};
    if (access == Authorizer::Answer::stranger) return {StatusCode::UNAUTHENTICATED, why};
    return access == Authorizer::Answer::undecided ? Status(StatusCode::UNAVAILABLE, why)
                                                   : Status::OK;
  }

  Status ask(std::string_view method, const ServerContext& context, const auto& request,
             google::protobuf::Message& out) {
    bool is_tenant = false;
    if (Status refusal = admit(context, request.namespace_(), /*nodes_too=*/false, is_tenant);
        !refusal.ok()) {
      return refusal;
    }
    const HttpReply reply = options_.answer(method, request.SerializeAsString());
    if (reply.status != 200) return status_of(reply);
    if (!out.ParseFromString(reply.body)) {
      return {StatusCode::INTERNAL, "the answer cannot be read"};
    }
    if (is_tenant) hide_other_namespaces(out, request.namespace_());
    return Status::OK;
  }

  Status counted(std::string_view method, const ServerContext& context, const auto& request,
                 google::protobuf::Message& out) {
    return count(method, ask(method, context, request, out));
  }

  Status count(std::string_view method, Status status) {
    metrics_.record_question(method, name_of(status.error_code()));
    return status;
  }

  const Options options_;
  Metrics& metrics_;
  kube::Client client_;
  Authorizer authorizer_{client_};
  std::counting_semaphore<kMaxWatchers> watchers_{kMaxWatchers};
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

GrpcServer::GrpcServer(Options options, Metrics& metrics)
    : running_(std::make_unique<Running>(std::move(options), metrics)) {}
GrpcServer::~GrpcServer() = default;
int GrpcServer::port() const { return running_->port(); }

}  // namespace weft
