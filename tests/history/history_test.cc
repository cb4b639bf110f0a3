#include <gtest/gtest.h>

#include "tests/history/records.h"
#include "tests/support/reports.h"

namespace weft {
namespace {

using enum PodReport::Ended;

MakeReports member(const std::string& name, Duration created, const std::string& job = "first") {
  return MakeReports(name, kStart + created).in_gang("g", 2).of_job("g", job);
}

void save_all(History& history) {
  while (history.has_unsaved()) history.take_unsaved(1);
}

TEST(History, TellsEachWorkloadsStory) {
  struct Case {
    const char* name;
    std::vector<MakeReports> pods;
    const char* story;
  };
  const std::vector<Case> cases = {
      {"a reason is one step however often its numbers change",
       {MakeReports("p", kStart)
            .waits(Reason::no_room, "3 free")
            .waits(Reason::no_room, "2 free")
            .waits(Reason::over_quota)
            .bound()
            .ends(failed)},
       "p: NoRoom, OverQuota, 1 on n1; Failed, ended"},
      {"a victim stays evicted, although its container then fails",
       {MakeReports("p", kStart).bound().evicted_for("big").ends(failed)},
       "p: 1 on n1, 1 Reclaimed for other/big; Evicted, ended"},
      {"a victim has not ended while it terminates",
       {MakeReports("p", kStart).bound().evicted_for("big")},
       "p: 1 on n1, 1 Reclaimed for other/big; Evicted"},
      {"reports that a new leader repeats change nothing",
       {MakeReports("p", kStart).bound().bound("n2").ends().ends(unseen)},
       "p: 1 on n1; Succeeded, ended"},
      {"a pod that only ends was never seen", {MakeReports("p", kStart).ends()}, ""},
      {"a job's new pods continue its record",
       {member("a", 0s).bound().evicted_for("big").ends(deleted),
        member("b", 0s).bound("n2").evicted_for("big").ends(deleted),
        member("c", 1min).waits(Reason::no_room).after(1h).bound("n3").ends(),
        member("d", 1min).waits(Reason::no_room).after(1h).bound("n3").ends()},
       "g: 2 on n1 n2, 2 Reclaimed for other/big, NoRoom, 2 on n3; Succeeded, ended"},
      {"a new job of the same name has its own record, even while the old one's pods stop",
       {member("a", 0s).bound().after(1h).ends(deleted),
        member("b", 59min, "second").waits(Reason::no_room)},
       "g: 1 on n1; Deleted, ended\ng: NoRoom; Waiting"},
      {"bare pods that use a gang's name again have a new record",
       {MakeReports("a", kStart).in_gang("g", 1).bound().ends(),
        MakeReports("b", kStart + 1h).in_gang("g", 1).bound()},
       "g: 1 on n1; Succeeded, ended\ng: 1 on n1; Running"},
      {"two jobs can share a gang",
       {member("a", 0s).bound(), member("b", 0s).of_job("h", "other").bound()},
       "g: 2 on n1; Running"},
      {"workers that are deleted after their launcher's success do not spoil it",
       {member("a", 0s).bound().after(1h).ends(),
        member("b", 0s).bound().after(61min).ends(deleted)},
       "g: 2 on n1; Succeeded, ended"},
      {"a member that failed and was replaced does not either",
       {member("a", 0s).bound().ends(failed), member("b", 0s).bound().after(1min).ends(),
        member("c", 10s).bound().ends()},
       "g: 2 on n1, 1 on n1; Succeeded, ended"},
      {"victims that stop after their replacements have come do not spoil it either",
       {member("a", 0s).bound().evicted_for("big").after(30s).ends(deleted),
        member("b", 0s).bound().after(3s).evicted_for("big").after(30s).ends(deleted),
        member("c", 2s).waits(Reason::gang_incomplete).after(10s).bound().after(30s).ends(),
        member("d", 5s).after(8s).bound().after(30s).ends()},
       "g: 2 on n1, 2 Reclaimed for other/big, GangIncomplete, 2 on n1; Succeeded, ended"},
      {"a job that is suspended and resumed at once has started twice",
       {member("a", 0s).bound().leaves(), member("b", 0s).bound().leaves(),
        member("c", 5s).bound("n2"), member("d", 5s).bound("n2")},
       "g: 2 on n1, 2 on n2; Running"},
      {"a job is no longer running while its deleted pods stop",
       {member("a", 0s).bound().leaves(), member("b", 0s).bound().leaves()},
       "g: 2 on n1; Deleted"},
      {"a deleted job's pods do not wait for it",
       {member("a", 0s).waits(Reason::never_fits).loses_its_owner().ends(deleted)},
       "g: NeverFits; Deleted, ended"},
      {"a gang with its minimum runs while a further member waits",
       {member("a", 0s).bound(), member("b", 0s).bound(), member("c", 5s).waits(Reason::no_room)},
       "g: 2 on n1; Running"},
  };
  for (const Case& each : cases) {
    std::vector<PodReport> reports;
    for (const MakeReports& pod : each.pods) {
      std::ranges::copy(pod.all(), std::back_inserter(reports));
    }
    std::ranges::stable_sort(reports, {}, &PodReport::at);
    History at_once;
    at_once.apply(reports);
    EXPECT_EQ(summarize(at_once), each.story) << each.name;
    History one_by_one;
    for (const PodReport& report : reports) one_by_one.apply({&report, 1});
    EXPECT_EQ(summarize(one_by_one), each.story) << each.name;
    for (const Record& record : records_of(one_by_one)) {
      if (!record.owner().empty()) {
        EXPECT_EQ(record.minimum(), 2) << each.name;
      }
    }
  }
}

TEST(History, BoundsTheRecordOfAJobThatIsEvictedForEver) {
  History history;
  for (int i = 0; i < 500; ++i) {
    history.apply(member(fmt::format("p{}", i), 1h * i)
                      .waits(Reason::no_room, std::string(5000, 'x'))
                      .bound()
                      .evicted_for(fmt::format("big{}", i))
                      .ends(deleted)
                      .all());
  }
  const Record record = records_of(history).at(0);
  EXPECT_LT(history.bytes(), 16'000U);
  EXPECT_EQ(record.evictions(), 500);
  EXPECT_EQ(record.pods_size() + record.omitted_pods(), 500);
  EXPECT_EQ(record.steps_size() + record.omitted_steps(), 1500);
  EXPECT_EQ(record.pods().rbegin()->name(), "p499");
  EXPECT_EQ(record.steps().rbegin()->evicted_for().name(), "big499");
}

TEST(History, KeepsAnyBytesOfAMessageReadable) {
  History history;
  history.apply(MakeReports("p", kStart).waits(Reason::invalid, "\xff\x1b[2J").all());
  EXPECT_EQ(records_of(history).at(0).steps(0).message(), R"(\xff\x1b[2J)");
}

TEST(History, DropsWhatEndedLongAgoAndNeverWhatRuns) {
  History history({.max_age = 24h});
  history.apply(MakeReports("runs", kStart).bound().all());
  history.apply(MakeReports("old", kStart + 1s).bound().ends().all());
  history.apply(MakeReports("long", kStart + 2s).bound().after(47h).ends().all());
  history.expire(kStart + 48h);
  EXPECT_EQ(history.entries().size(), 3U) << "an end must be saved before it is dropped";
  save_all(history);
  history.expire(kStart + 48h);
  EXPECT_EQ(summarize(history), "runs: 1 on n1; Running\nlong: 1 on n1; Succeeded, ended");
}

TEST(History, MakesTheNamespaceThatFloodsItPay) {
  History history({.ended_bytes = 20'000});
  history.apply(MakeReports("precious", kStart, "quiet").bound().ends().all());
  for (int i = 1; i <= 2000; ++i) {
    history.apply(MakeReports(fmt::format("p{}", i), kStart + 1s * i, "busy").bound().ends().all());
    save_all(history);
    history.expire(kStart + 1s * i);
  }
  EXPECT_LE(history.bytes(), 20'000U);
  EXPECT_EQ(records_of(history).front().name(), "precious");
  EXPECT_EQ(records_of(history).back().name(), "p2000");
}

TEST(History, StaysBoundedWhenNothingIsSavedAndNothingEnds) {
  History history({.ended_bytes = 10'000, .live_bytes = 10'000});
  for (int i = 0; i < 1000; ++i) {
    MakeReports pod(fmt::format("p{}", i), kStart);
    history.apply((i < 500 ? pod.bound().ends() : pod.bound()).all());
    history.expire(kStart);
  }
  EXPECT_LT(history.bytes(), 32'000U);
  EXPECT_GT(history.count_unrecorded(), 0);
  history.apply(MakeReports("p", kStart, "quiet").bound().all());
  EXPECT_TRUE(history.entries().contains("quiet-p"));
}

}  // namespace
}  // namespace weft
