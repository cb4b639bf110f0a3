#include "server/sync/cluster_feed.h"

#include "base/log.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/node.h"
#include "codec/k8s/pdb.h"
#include "placement/explain/cluster_stats.h"

namespace weft {

ClusterFeed::ClusterFeed(kube::Client& client, Loop& loop, Metrics& metrics, JobEditor* jobs,
                         HistoryStore& history, const Installation& names,
                         const std::function<void(Event)>& publish)
    : loop_(loop),
      nodes_(client, collections::kNodes, node_listener(metrics)),
      namespaces_(client, collections::kNamespaces, namespace_listener(metrics)),
      budgets_(client, collections::kBudgets, budget_listener(metrics)),
      dra_objects_(client, loop, metrics, names.scheduler, [this] { mark_listed(kDraObjects); }),
      pods_(client, loop, metrics, jobs, names.scheduler, [this] { mark_listed(kPods); }),
      settings_(
          client, metrics, names,
          [this, publish, &metrics](AcceptedSettings::Outcome outcome) {
            loop_.post([settings = std::move(outcome.settings)](Scheduler& scheduler, Time now) {
              scheduler.configure(settings, now);
            });
            metrics.set_settings_valid(outcome.all_valid);
            for (Event& event : outcome.events) publish(std::move(event));
            mark_listed(kSettings);
          }),
      ledger_(client, loop, metrics, names, [this] { mark_listed(kLedger); }),
      gang_recovery_(client, loop, metrics, names, [this] { mark_listed(kGangRecovery); }),
      history_([this, &history](const std::stop_token& stop) {
        if (!history.restore(stop)) return;
        mark_listed(kHistory);
        history.run(stop);
      }) {}

// Objects are decoded here, on the watcher's thread, to keep that work off the loop.
kube::Listener ClusterFeed::node_listener(Metrics& metrics) {
  const auto upsert = [this](Json node) {
    loop_.post([spec = decode_node(node)](Scheduler& scheduler, Time) mutable {
      scheduler.upsert_node(std::move(spec));
    });
  };
  const auto remove = [this](const kube::ObjectId& id) {
    loop_.post([id](Scheduler& scheduler, Time) { scheduler.remove_node(id.name, id.uid); });
  };
  return {upsert, remove, [this] { mark_listed(kNodes); },
          [&metrics] { metrics.record_watch_failure(collections::kNodes); }};
}

// If weft may not list namespaces, a `namespaceSelector` sees only the label with their name.
kube::Listener ClusterFeed::namespace_listener(Metrics& metrics) {
  const auto set = [this](std::string name, Labels labels) {
    loop_.post(
        [name = std::move(name), labels = std::move(labels)](Scheduler& scheduler, Time) mutable {
          scheduler.set_namespace(name, std::move(labels));
        });
  };
  const auto upsert = [set](Json each) {
    set(each["metadata"]["name"].string(), decode_labels(each["metadata"]["labels"]));
  };
  const auto settle = [this] { mark_listed(kNamespaces); };
  return {upsert, [set](const kube::ObjectId& id) { set(id.name, {}); }, settle,
          [&metrics] { metrics.record_watch_failure(collections::kNamespaces); }, settle};
}

kube::Listener ClusterFeed::budget_listener(Metrics& metrics) {
  const auto upsert = [this](Json budget) {
    loop_.post([spec = decode_pdb(budget)](Scheduler& scheduler, Time) mutable {
      scheduler.upsert_pdb(std::move(spec));
    });
  };
  const auto remove = [this](const kube::ObjectId& id) {
    loop_.post([id](Scheduler& scheduler, Time) { scheduler.remove_pdb(id.ns, id.uid); });
  };
  const auto settle = [this](bool known) {
    loop_.post([known](Scheduler& scheduler, Time) { scheduler.set_pdbs_known(known); });
    mark_listed(kBudgets);
  };
  return {upsert, remove, [settle] { settle(true); },
          [&metrics] { metrics.record_watch_failure(collections::kBudgets); },
          [settle] { settle(false); }};
}

void ClusterFeed::mark_listed(Source source) {
  const unsigned before = listed_.fetch_or(source);
  if (before == kAll || (before | source) != kAll) return;
  loop_.post([](Scheduler& scheduler, Time now) {
    scheduler.start(now);
    const ClusterStats stats = scheduler.stats();
    log::info("ready",
              {{"nodes", std::to_string(stats.nodes)}, {"gpus", std::to_string(stats.gpus)}});
  });
}

}  // namespace weft
