#include <gtest/gtest.h>

#include "history/page_log.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"
#include "tests/support/reports.h"

namespace weft {
namespace {

constexpr Time kYesterday = OfflineService::kNow - 24h;

OfflineService with_history(const std::vector<MakeReports>& pods) {
  History history;
  for (const MakeReports& pod : pods) history.apply(pod.all());
  OfflineService service(
      {Manifest::node("n1", 8),
       Manifest::settings("s", "queues: [{name: lab}, {name: q, parent: lab}]")});
  const auto write = [&](const StoredPage& page) {
    service.add_config_map(PageFormat({"default", "weft"}).encode(page));
    return PageLog::Result::done;
  };
  PageLog(history).save(OfflineService::kNow, {.write = write});
  return service;
}

OfflineService with_a_past() {
  return with_history(
      {MakeReports("old", kYesterday - 100h).bound().ends(),
       MakeReports("train-0-x", kYesterday)
           .in_gang("job-train", 1)
           .of_job("train", "u")
           .bound()
           .evicted_for("big")
           .ends(PodReport::Ended::deleted),
       MakeReports("theirs", kYesterday + 1h, "other").in_queue("gone").bound().ends(),
       MakeReports("long", kYesterday - 200h).bound()});
}

TEST(GetHistory, SelectsRecords) {
  struct Case {
    std::string ns, name, queue;
    Duration since{};
    std::string found;
  };
  const std::vector<Case> cases = {{.found = "theirs job-train old long "},
                                   {.ns = "default", .found = "job-train old long "},
                                   {.since = 48h, .found = "theirs job-train long "},
                                   {.queue = "lab", .found = "job-train old long "},
                                   {.queue = "gone", .found = "theirs "},
                                   {.ns = "default", .name = "Jobs/train", .found = "job-train "},
                                   {.ns = "default", .name = "train", .found = "job-train "},
                                   {.ns = "default", .name = "train-0-x", .found = "job-train "},
                                   {.ns = "default", .name = "pod/train"},
                                   {.ns = "default", .name = "theirs"}};
  const OfflineService service = with_a_past();
  for (const Case& each : cases) {
    v1::GetHistoryRequest request;
    request.set_namespace_(each.ns);
    request.set_name(each.name);
    request.set_queue(each.queue);
    request.set_since_seconds(static_cast<double>(each.since / 1s));
    request.set_page_size(1);
    std::string found;
    do {
      const auto page = service.ask<v1::GetHistoryResponse>("GetHistory", request);
      for (const Record& record : page.records()) found += record.name() + ' ';
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    EXPECT_EQ(found, each.found) << request.ShortDebugString();
  }
}

TEST(Explain, AnswersForAJobThatIsGone) {
  const v1::Workload gone = with_a_past().explain("job/train");
  EXPECT_EQ(gone.state(), v1::ENDED);
  EXPECT_TRUE(mentions(gone.message(), "(Reclaimed): Evicted."));
  EXPECT_EQ(gone.members(0).node(), "n1");
  EXPECT_THROW(with_a_past().explain("theirs"), NotFound);
}

TEST(Explain, FindsAnEvictionAndAFailureAmongAJobsManyPods) {
  std::vector<MakeReports> pods;
  for (int i = 0; i < 50; ++i) {
    MakeReports pod(fmt::format("p{}", i), kYesterday + 1min * i);
    pod.of_job("sweep", "u").bound();
    if (i == 3) pod.evicted_for("big");
    pods.push_back(pod.ends(i == 2 ? PodReport::Ended::failed : PodReport::Ended::succeeded));
  }
  v1::ExplainRequest request;
  request.set_namespace_("default");
  request.set_name("job/sweep");
  const auto response = with_history(pods).ask<v1::ExplainResponse>("Explain", request);
  ASSERT_EQ(response.history_size(), 12);
  EXPECT_EQ(response.history(11).state(), Record::FAILED);
  EXPECT_EQ(response.history_counts().at("Succeeded"), 48);
  EXPECT_EQ(response.history(0).name(), "p49");
  EXPECT_EQ(response.history(10).steps(1).evicted_for().name(), "big");
}

TEST(ListJobs, PutsTheWaitingFirstAndInOrder) {
  const OfflineService service(
      {Manifest::node("n1", 8), Manifest::settings("s", "{evictions: false, queues: [{name: q}]}"),
       running(Manifest::pod("runs", 8), "n1", "0,1,2,3,4,5,6,7")
           .key("bound-queue", "default")
           .key("bound-runtime", "2h"),
       Manifest::pod("huge", 9), Manifest::pod("g-0", 2).in_gang("g", 2),
       Manifest::pod("g-1", 2).in_gang("g", 2),
       Manifest::pod("first", 8).merge(R"({"spec": {"priority": 5}})"),
       Manifest::pod("held", 1)
           .key("queue", "q")
           .merge(R"({"spec": {"schedulingGates": [{"name": "example.com/hold"}]}})"),
       Manifest::pod("foreign", 0).merge(R"({"spec": {"schedulerName": "x", "nodeName": "n1"}})")});
  const auto list = [&](const std::string& queue, bool only_waiting) {
    v1::ListJobsRequest request;
    request.set_queue(queue);
    request.set_only_waiting(only_waiting);
    const auto response = service.ask<v1::ListJobsResponse>("ListJobs", request);
    std::string text;
    for (const v1::Job& job : response.jobs()) {
      text += fmt::format("{} {} {} {}{}; ", job.position(), job.name(), job.gpus(), job.reason(),
                          job.has_expected_start() ? " expected" : "");
    }
    return text;
  };
  const std::string waiting =
      "1 first 8 NoRoom expected; 2 g 4 NoRoom; 0 huge 9 NeverFits; 0 held 1 Gated; ";
  EXPECT_EQ(list("", true), waiting);
  EXPECT_EQ(list("", false), waiting + "0 runs 8 ; ");
  EXPECT_EQ(list("q", false), "0 held 1 Gated; ");
  EXPECT_TRUE(mentions(refusal_of([&] { list("defualt", false); }), R"(did you mean "default"?)"));
}

}  // namespace
}  // namespace weft
