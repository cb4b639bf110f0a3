#include "cli/query_relay.h"

#include <google/protobuf/util/json_util.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json_writer.h"
#include "codec/offline/manifests.h"
#include "query/query_service.h"

namespace weft::cli {
namespace {

constexpr Duration kRelayPatience = 15s;
// With --direct, one reading of the cluster serves for at least this long, and for a multiple of
// the time that it took, so that a console puts little load on the API server.
constexpr Duration kShortestReuse = 5s;
constexpr int kReuseFactor = 20;

HttpReply reply_or_error(const std::function<std::string()>& answer) {
  const auto fail = [](int status, const std::exception& error) {
    return HttpReply{status, to_text({{"Error", error.what()}})};
  };
  try {
    return {.body = answer()};
  } catch (const BadInput& error) {
    return fail(400, error);
  } catch (const Unauthenticated& error) {
    return fail(401, error);
  } catch (const Denied& error) {
    return fail(403, error);
  } catch (const NotFound& error) {
    return fail(404, error);
  } catch (const std::exception& error) {
    return fail(502, error);
  }
}

// Does for a pasted manifest what `weft plan` does for a file.
void prepare_plan(const AskingFlags& flags, v1::PlanRequest& request) {
  if (request.manifests().size() > Manifests::kMaxBytes) {
    throw BadInput("the manifests are over the limit of 4 MiB");
  }
  check_manifest_fields(decode_text(request.manifests()));
  request.set_default_namespace(flags.own_namespace());
}

std::string_view name_source(const AskingFlags& flags) {
  if (flags.direct) return "direct";
  return flags.snapshot.empty() ? "service" : "snapshot";
}

}  // namespace

QueryRelay::QueryRelay(AskingFlags flags) : flags_(std::move(flags)) {
  flags_.patience = kRelayPatience;
  answerer_ = Answerer::open(flags_);
  if (flags_.direct) reopen_at_ = steady_now() + kShortestReuse;
}

ConsoleServer::Queries QueryRelay::queries() {
  return {route<v1::ExplainRequest, v1::ExplainResponse>("Explain"),
          route<v1::GetClusterMapRequest, v1::ClusterMap>("GetClusterMap"),
          route<v1::GetHistoryRequest, v1::GetHistoryResponse>("GetHistory"),
          route<v1::GetNodeRequest, v1::NodeDetail>("GetNode"),
          route<v1::GetUsageRequest, v1::Usage>("GetUsage"),
          route<v1::ListJobsRequest, v1::ListJobsResponse>("ListJobs"),
          route<v1::ListQueuesRequest, v1::ListQueuesResponse>("ListQueues"),
          route<v1::PlanRequest, v1::PlanResponse>("Plan")};
}

template <typename Request, typename Response>
ConsoleServer::Queries::value_type QueryRelay::route(const std::string& method) {
  return {method, [this, method](std::string_view json) {
            return reply_or_error([&] { return relay<Request, Response>(method, json); });
          }};
}

template <typename Request, typename Response>
std::string QueryRelay::relay(std::string_view method, std::string_view json) {
  Request request;
  if (!google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &request).ok()) {
    throw BadInput("the body is not a {} in JSON", request.GetTypeName());
  }
  if constexpr (std::is_same_v<Request, v1::PlanRequest>) prepare_plan(flags_, request);
  Response response;
  Time now;
  with_answerer([&] {
    ask(*answerer_, flags_, method, request,
        [&](std::string_view answer) { response = parse<Response>(answer); });
    now = answerer_->now();
  });
  // A map has megabytes, so the answer is not parsed again only to be nested.
  return fmt::format(R"({{"source":{},"now":{},"namespace":{},"answer":{}}})",
                     to_text(name_source(flags_)), to_text(format_seconds(now)),
                     to_text(request.namespace_()), to_json(response, /*on_one_line=*/true));
}

void QueryRelay::with_answerer(const std::function<void()>& query) {
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + kRelayPatience);
  if (!lock) throw std::runtime_error("weft has not answered an earlier query yet");
  // The second attempt hides an expired token, or a tunnel to a replica that has gone.
  for (bool is_fresh = false;; reopen_at_ = {}) {
    if (steady_now() >= reopen_at_) {
      reopen();
      is_fresh = true;
    }
    try {
      query();
      return;
    } catch (const BadInput&) {
      throw;
    } catch (const Denied&) {
      throw;
    } catch (const NotFound&) {
      throw;
    } catch (const std::exception&) {
      if (is_fresh || !flags_.snapshot.empty()) throw;
    }
  }
}

void QueryRelay::reopen() {
  const Time start = steady_now();
  try {
    answerer_->reopen();
  } catch (const BadInput& error) {
    throw std::runtime_error(error.what());  // It is no fault of the query.
  }
  const Time end = steady_now();
  reopen_at_ =
      flags_.direct ? end + std::max(kShortestReuse, kReuseFactor * (end - start)) : kNever;
}

}  // namespace weft::cli
