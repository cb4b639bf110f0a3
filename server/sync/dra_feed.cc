#include "server/sync/dra_feed.h"

namespace weft {

DraFeed::DraFeed(kube::Client& client, Loop& loop, Metrics& metrics,
                 const std::string& scheduler_name, std::function<void()> listed)
    : loop_(loop), listed_(std::move(listed)) {
  const auto remove = [this](const kube::ObjectId& id) {
    loop_.post([uid = id.uid](Scheduler& scheduler, Time) { scheduler.remove_dra_object(uid); });
  };
  for (const DraCollection& collection : kDraCollections) {
    const auto upsert = [this, &collection,
                         decoder = std::make_shared<DraDecoder>(scheduler_name)](Json json) {
      loop_.post(
          [object = decoder->decode(collection.kind, json)](Scheduler& scheduler, Time) mutable {
            scheduler.upsert_dra_object(std::move(object));
          });
    };
    watchers_.emplace_back(
        client, collection.path,
        kube::Listener{upsert, remove,
                       [this, &collection] { settle(collection, /*is_listed=*/true); },
                       [&metrics, &collection] { metrics.record_watch_failure(collection.path); },
                       [this, &collection] { settle(collection, /*is_listed=*/false); }});
  }
}

void DraFeed::settle(const DraCollection& collection, bool is_listed) {
  const std::scoped_lock lock(mutex_);
  const DraAccess before = access_;
  if (collection.path == kResourceClaims.path) access_.lists_claims = is_listed;
  if (collection.path == kDeviceClasses.path) access_.lists_classes = is_listed;
  if (access_ != before) {
    loop_.post(
        [access = access_](Scheduler& scheduler, Time) { scheduler.set_dra_access(access); });
  }
  if (settled_.insert(collection.path).second && settled_.size() == kDraCollections.size()) {
    listed_();
  }
}

}  // namespace weft
