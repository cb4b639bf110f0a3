#include "server/api/authorizer.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "server/http/tls.h"

namespace weft {
namespace {

constexpr Duration kRemembered = 10s;
constexpr std::size_t kMostRemembered = 1024;

JsonDocument must(kube::Client& client, kube::Call call) {
  call.timeout = 10s;
  const kube::Reply reply = client.send(call);
  if (!reply.ok()) throw BadInput("{}", reply.error());
  return JsonDocument(reply.body);
}

JsonDocument review(kube::Client& client, std::string_view group, std::string_view kind,
                    const JsonValue& spec) {
  const std::string api = fmt::format("{}.k8s.io/v1", group);
  return must(client,
              kube::Call::post(fmt::format("/apis/{}/{}s", api, to_lower(kind)),
                               to_text({{"apiVersion", api}, {"kind", kind}, {"spec", spec}})));
}

// Returns the caller's identity as the spec of a SubjectAccessReview, or null if the caller is not
// authenticated.
JsonValue identify(kube::Client& client, const Authorizer::Question& question) {
  if (!question.token.empty()) {
    const JsonDocument answer =
        review(client, "authentication", "TokenReview", {{"token", question.token}});
    if (const Json status = answer.root()["status"]; status["authenticated"].flag()) {
      const Json user = status["user"];
      return {{"user", user["username"].text()},
              {"uid", user["uid"].text()},
              {"groups", user["groups"].strings()},
              {"extra", user["extra"] ? JsonValue::parse(user["extra"].dump()) : JsonValue()}};
    }
  }
  if (question.certificates.empty()) return {};
  const JsonDocument published =
      must(client, kube::Call::get(kube::object_path("kube-system", "configmaps",
                                                     "extension-apiserver-authentication")));
  auto subject =
      verify_client(question.certificates, published.root()["data"]["client-ca-file"].string());
  if (!subject) return {};
  subject->organizations.emplace_back("system:authenticated");
  return {{"user", subject->common_name}, {"groups", subject->organizations}};
}

Authorizer::Answer decide(kube::Client& client, const Authorizer::Question& question) {
  using Answer = Authorizer::Answer;
  JsonValue user = identify(client, question);
  if (user.is_null()) {
    return {Answer::stranger,
            "weft answers only to a token or a client certificate that the cluster accepts"};
  }
  const auto may_list = [&](std::string_view resource, std::string_view ns) {
    user["resourceAttributes"] = {{"verb", "list"}, {"resource", resource}, {"namespace", ns}};
    const JsonDocument answer = review(client, "authorization", "SubjectAccessReview", user);
    return answer.root()["status"]["allowed"].flag();
  };
  const auto refuse = [&](const std::string& what) {
    return Answer{Answer::refused,
                  fmt::format("{} may not list {}", quote(user["user"].get<std::string>()), what)};
  };
  if (question.nodes_too && !may_list("nodes", "")) return refuse("nodes");
  if (may_list("pods", "")) return {Answer::everything};
  if (question.ns.empty()) return refuse("pods in the whole cluster");
  return may_list("pods", question.ns) ? Answer{Answer::that_namespace}
                                       : refuse("pods in namespace " + quote(question.ns));
}

}  // namespace

Authorizer::Answer Authorizer::check(const Question& question) {
  std::unique_lock lock(mutex_);
  std::erase_if(answers_,
                [now = steady_now()](const auto& each) { return each.second.first < now; });
  if (const auto known = answers_.find(question); known != answers_.end()) {
    return known->second.second;
  }
  lock.unlock();
  try {
    Answer answer = decide(client_, question);
    lock.lock();
    if (answers_.size() < kMostRemembered) {
      answers_[question] = {steady_now() + kRemembered, answer};
    }
    return answer;
  } catch (const BadInput& error) {
    return {Answer::undecided,
            fmt::format("weft cannot ask the API server who you are: {}", error.what())};
  }
}

}  // namespace weft
