#include "cli/cluster_objects.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/discovery.h"
#include "codec/stored/snapshot.h"
#include "query/query_service.h"

namespace weft::cli {

ClusterObjects open_cluster_objects(const AskingFlags& flags) {
  if (!flags.snapshot.empty()) {
    const std::string text = read_text_file(flags.snapshot, Snapshot::kMaxBytes);
    Snapshot snapshot = in_context(printable(flags.snapshot), [&] { return Snapshot(text); });
    return {snapshot.weft, std::move(snapshot.list), snapshot.taken_at, std::move(snapshot.memory)};
  }
  const auto client = std::make_shared<kube::Client>(flags.require_cluster());
  return {
      {find_settings_namespace(*client, flags), flags.scheduler_name},
      [client](auto collection, const auto& each) { return list_from(*client)(collection, each); },
      wall_now()};
}

}  // namespace weft::cli
