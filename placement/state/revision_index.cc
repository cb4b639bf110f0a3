#include "placement/state/revision_index.h"

#include <algorithm>
#include <ranges>

namespace weft {

void RevisionIndex::add(Pod& pod) {
  const Revision& revision = pod.membership().owner->revision;
  if (!revision.service.empty()) services_[revision.service][revision.id][pod.arrival] = &pod;
}

void RevisionIndex::remove(const Pod& pod) {
  const Revision& revision = pod.membership().owner->revision;
  const auto service = services_.find(revision.service);
  if (service == services_.end()) return;
  auto& versions = service->second;
  versions[revision.id].erase(pod.arrival);
  if (versions[revision.id].empty()) versions.erase(revision.id);
  if (versions.empty()) services_.erase(service);
}

bool RevisionIndex::has_others(const Revision& revision) const {
  const auto service = services_.find(revision.service);
  return service != services_.end() && service->second.size() > service->second.count(revision.id);
}

std::vector<Pod*> RevisionIndex::list_others(const Revision& revision) const {
  std::vector<Pod*> others;
  const auto service = services_.find(revision.service);
  if (service == services_.end()) return others;
  for (const auto& [id, pods] : service->second) {
    if (id != revision.id) std::ranges::copy(std::views::values(pods), std::back_inserter(others));
  }
  return others;
}

}  // namespace weft
