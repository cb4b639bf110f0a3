// Windows, paused queues, budgets and `weft expedite`, through the real kube-scheduler.

#include "base/clock.h"
#include "base/files.h"
#include "codec/stored/ledger.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

class OperatorLevers : public RealCluster {
 protected:
  static Manifest levers(bool has_maintenance) {
    const std::string period = fmt::format("from: {}, until: {}", format_seconds(wall_now() + 1h),
                                           format_seconds(wall_now() + 2h));
    return Manifest::settings("levers", fmt::format(R"(
queues:
- {{name: train}}
- {{name: frozen, paused: true}}
- {{name: spent, budget: {{gpuHours: 10, per: month}}}}
windows:
- {{name: deadline, queue: train, gpus: 4, nodeSelector: {{rack: r2}}, {0}}}
{1}- {{name: firmware, nodeSelector: {{rack: r1}}, {0}}}
)",
                                                    period, has_maintenance ? "" : "#"));
  }

  // An earlier leader recorded this on the first of the month, and on the next in case that begins.
  void record_use_of_budget() {
    LedgerCopy copy{.as_of = wall_now()};
    const std::chrono::year_month_day today(std::chrono::floor<std::chrono::days>(wall_now()));
    const std::chrono::year_month_day first = today.year() / today.month() / 1;
    for (const auto day : {first, first + std::chrono::months(1)}) {
      copy.pages[{day}] = {{{"spent", "default"}, 0, 11}};
    }
    for (const auto& [name, object] : LedgerFormat("default", "weft").encode(copy)) {
      create(Manifest(object));
    }
  }

  static CommandResult expedite(std::vector<std::string> arguments,
                                const std::string& kubeconfig = plane().kubeconfig()) {
    arguments.insert(arguments.begin(), {"expedite", "--weft-namespace=default"});
    return ask(std::move(arguments), kubeconfig);
  }

  // For a ServiceAccount that has no rights.
  std::string make_tenants_kubeconfig() {
    create_for_this_test(Manifest(
        R"({"apiVersion":"v1","kind":"ServiceAccount","metadata":{"name":"tenant","namespace":"default"}})"));
    const JsonDocument issued(
        plane()
            .client()
            .send(kube::Call::post("/api/v1/namespaces/default/serviceaccounts/tenant/token", "{}"))
            .body);
    const std::string file = directory_ / "kubeconfig";
    write_file(
        file,
        fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: c, "
                    "user: u}}}}], clusters: [{{name: c, cluster: {{server: '{}', "
                    "certificate-authority: {}}}}}], users: [{{name: u, user: {{token: {}}}}}]}}",
                    plane().client().config().server.url, plane().directory() / "server.crt",
                    issued.root()["status"]["token"].text()));
    return file;
  }

 private:
  TempDirectory directory_;
};

TEST_F(OperatorLevers, WorkThroughSettingsAlone) {
  create(Manifest::node("n1", 4).label("rack", "r1"));
  create(Manifest::node("n2", 4).label("rack", "r2"));
  create(levers(true));
  record_use_of_budget();
  start();
  create(Manifest::pod("older", 4).select("rack", "r1"));
  create(Manifest::pod("outsider", 4).select("rack", "r2"));
  create(Manifest::pod("frozen", 1).key("queue", "frozen"));
  create(Manifest::pod("spent", 1).key("queue", "spent"));
  EXPECT_TRUE(mentions(waits("older", "Maintenance"), "maintenance window firmware"));
  EXPECT_TRUE(mentions(waits("outsider", "Booked"), "booking deadline"));
  waits("frozen", "Paused");
  waits("spent", "OverBudget");
  EXPECT_TRUE(mentions(ask({"explain", "spent", "--direct"}).output, "OverBudget"));

  create(Manifest::pod("urgent", 4).select("rack", "r1"));
  waits("urgent", "Maintenance");
  EXPECT_TRUE(mentions(expedite({"urgent"}, make_tenants_kubeconfig()).errors,
                       "you may not get ConfigMap default/weft-expedited"));
  EXPECT_TRUE(mentions(expedite({"urgnet"}).errors, R"(did you mean "urgent"?)"));
  EXPECT_TRUE(mentions(expedite({"pod/older"}).output, "Pod default/older is expedited"));
  EXPECT_TRUE(mentions(expedite({"older", "--undo"}).output, "no longer expedited"));
  EXPECT_TRUE(mentions(expedite({"older", "--undo"}).errors, "is not expedited"));
  EXPECT_TRUE(mentions(expedite({"urgent", "-o", "json"}).output, R"("name": "urgent")"));

  patch(levers(false).path(), levers(false).json());
  EXPECT_EQ(placed("urgent"), "n1:0,1,2,3");
  EXPECT_TRUE(mentions(expedite({"urgent"}).errors, "is not waiting"));
}

}  // namespace
}  // namespace weft
