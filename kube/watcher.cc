#include "kube/watcher.h"

#include <random>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "kube/list.h"

namespace weft::kube {
namespace {

constexpr std::size_t kMaxEventBytes = 64U << 20;

// Between `shortest` and twice that, so that clients do not all come back at once.
Duration jittered(Duration shortest) {
  std::random_device random;
  return Duration(std::uniform_int_distribution(shortest.count(), 2 * shortest.count())(random));
}

}  // namespace

Watcher::Watcher(Client& client, std::string_view collection, Listener listener)
    : client_(client),
      collection_(collection),
      listener_(std::move(listener)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watcher::run(const std::stop_token& stop) {
  for (int setbacks = 0; !stop.stop_requested();) {
    const Time began = steady_now();
    const bool listing = version_.empty();
    const std::string before = version_;
    const auto problem = listing ? list(stop) : watch(stop);
    if (stop.stop_requested() || (listing && !problem)) continue;
    if (problem && !unavailable_) {
      if (listener_.failed) listener_.failed();
      log::warn(listing ? "cannot list" : "the watch broke",
                {{"collection", collection_}, {"error", *problem}});
    }
    // Even a clean end is followed by a pause, or a proxy that ends every watch would make us spin.
    const bool progressed = !version_.empty() && version_ != before;
    if (progressed || steady_now() - began > 30s) setbacks = 0;
    sleep_for(jittered(backoff(setbacks++, 50ms, unavailable_ ? 1min : 3s)), stop);
  }
}

std::optional<std::string> Watcher::list(const std::stop_token& stop) {
  ++lists_;
  const auto [status, problem, version] =
      list_all(client_, collection_, [this](Json object) { upsert(object); }, stop);
  const bool was_unavailable =
      std::exchange(unavailable_, listener_.unavailable && (status == 403 || status == 404));
  if (unavailable_ && !was_unavailable) {
    log::info("not watching a kind for now", {{"collection", collection_}, {"error", problem}});
    listener_.unavailable();
  }
  if (!problem.empty()) return problem;

  std::erase_if(known_, [&](const auto& entry) {
    const auto& [uid, known] = entry;
    if (known.last_list != lists_) listener_.remove({uid, known.ns, known.name});
    return known.last_list != lists_;
  });
  version_ = version;
  listener_.listed();
  return std::nullopt;
}

std::optional<std::string> Watcher::watch(const std::stop_token& stop) {
  const Duration length = jittered(5min);
  std::optional<std::string> problem;
  std::string pending;
  Call call = Call::get(add_to_query(
      collection_,
      fmt::format("watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                  escape(version_), length / 1s)));
  call.timeout = length + 30s;
  call.stream = [&](std::string_view chunk) {
    for (std::size_t end = 0; !problem && (end = chunk.find('\n')) != std::string_view::npos;) {
      pending += chunk.substr(0, end);
      chunk.remove_prefix(end + 1);
      if (!pending.empty()) problem = handle_event(pending);
      pending.clear();
    }
    pending += chunk;
    if (pending.size() > kMaxEventBytes) problem = "an event is too large";
    return !problem;
  };
  const Reply reply = client_.send(call, stop);
  if (problem || reply.ok()) return problem;
  if (reply.status == 410 || reply.status == 404 || reply.status == 403 ||
      reply.body.find("Too large resource version") != std::string::npos) {
    version_.clear();
  }
  return reply.error();
}

std::optional<std::string> Watcher::handle_event(std::string_view line) {
  try {
    const JsonDocument event(line);
    const std::string_view type = event.root()["type"].text();
    const Json object = event.root()["object"];
    if (type == "ERROR") {
      const std::int64_t code = object["code"].integer();
      if (code == 410 || code == 504) version_.clear();
      return fmt::format("{}: {}", code, object["message"].text());
    }
    const Json metadata = object["metadata"];
    if (type == "DELETED") {
      const ObjectId id{metadata["uid"].string(), metadata["namespace"].string(),
                        metadata["name"].string()};
      known_.erase(id.uid);
      listener_.remove(id);
    } else if (type != "BOOKMARK") {
      upsert(object);
    }
    version_ = metadata["resourceVersion"].text();
    return std::nullopt;
  } catch (const BadInput& error) {
    version_.clear();  // Something was missed, and resuming would only meet it again.
    return error.what();
  }
}

void Watcher::upsert(Json object) {
  const Json metadata = object["metadata"];
  const Known& known = known_[metadata["uid"].string()] = {metadata["namespace"].string(),
                                                           metadata["name"].string(), lists_};
  try {
    listener_.upsert(object);
  } catch (const BadInput& error) {
    log::warn("skipped an object that cannot be read", {{"collection", collection_},
                                                        {"namespace", known.ns},
                                                        {"name", known.name},
                                                        {"error", error.what()}});
  }
}

}  // namespace weft::kube
