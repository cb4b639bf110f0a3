#include "history/page_log.h"

#include <gtest/gtest.h>

#include <random>

#include "base/encoding.h"
#include "tests/history/records.h"
#include "tests/support/checks.h"
#include "tests/support/reports.h"

namespace weft {
namespace {

// A leader's history and its pages.
class SavedHistory {
 public:
  using ConfigMaps = std::map<int, std::string>;

  SavedHistory(ConfigMaps& config_maps, History::Limits limits, std::size_t page_bytes)
      : history(limits), config_maps_(config_maps), log_(history, page_bytes) {
    for (const auto& [slot, json] : config_maps) {
      const JsonDocument object(json);
      log_.add_stored(object.root(), slot);
    }
    problems = log_.restore();
  }

  // Returns false if it stopped because `may_write` did.
  bool save(Time now, const std::function<bool()>& may_write = [] { return true; }) {
    const auto change = [&](int slot, const std::function<void()>& make) {
      if (!may_write()) return PageLog::Result::failed;
      if (slot == damaged_slot) return PageLog::Result::unreadable;
      make();
      return PageLog::Result::done;
    };
    const auto write = [&](const StoredPage& page) {
      return change(page.slot,
                    [&] { config_maps_[page.slot] = PageFormat({"ns", "weft"}).encode(page); });
    };
    const auto remove = [&](int slot) { return change(slot, [&] { config_maps_.erase(slot); }); };
    return log_.save(now, {write, remove});
  }

  int damaged_slot = -1;
  History history;
  std::vector<PageLog::Problem> problems;

 private:
  ConfigMaps& config_maps_;
  PageLog log_;
};

constexpr History::Limits kSmall{.max_age = 48h, .ended_bytes = 8000, .live_bytes = 24'000};
constexpr std::size_t kSmallPage = 768;

std::map<std::string, Record::State> states_in(const History& history) {
  std::map<std::string, Record::State> states;
  for (const auto& [id, entry] : history.entries()) states[id] = entry.state;
  return states;
}

// Pods come and go, writes fail, and leaders are killed, also between two writes of one save.
class Churn {
 public:
  explicit Churn(unsigned seed) : random_(seed) { restart(); }

  void step() {
    now_ += one_in(50) ? 30h : 15s;
    for (auto changes = random_() % 6; changes > 0; --changes) change_a_pod();
    if (leader_->save(now_, [this] { return !one_in(6); })) {
      saved_ = states_in(leader_->history);
      for (const auto& [id, state] : saved_) {
        if (state == Record::SUCCEEDED) saved_ends_.insert(id);
      }
    }
    most_pages = std::max(most_pages, config_maps_.size());
    if (one_in(12)) restart();
  }

  std::size_t most_pages = 0;
  int checked = 0;

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  void change_a_pod() {
    if (running_.size() > 80 || (!running_.empty() && one_in(3))) {
      // The first pods run for ever, so their records must move from page to page.
      const auto at = running_.size() / 2 + random_() % ((running_.size() + 1) / 2);
      leader_->history.apply(MakeReports(running_[at], now_).ends().all());
      touched_.insert("default-" + running_[at]);
      running_.erase(running_.begin() + static_cast<std::ptrdiff_t>(at));
      return;
    }
    running_.push_back(fmt::format("p{}", ++pods_));
    leader_->history.apply(MakeReports(running_.back(), now_).bound().all());
  }

  void restart() {
    leader_.emplace(config_maps_, kSmall, kSmallPage);
    const auto restored = states_in(leader_->history);
    for (const auto& [id, state] : saved_) {
      if (state != Record::RUNNING || touched_.contains(id)) continue;
      EXPECT_TRUE(restored.contains(id)) << id << " was saved and is lost";
      ++checked;
    }
    running_.clear();
    for (const auto& [id, state] : restored) {
      if (state != Record::RUNNING) continue;
      EXPECT_FALSE(saved_ends_.contains(id)) << id << " had ended, and runs again";
      running_.push_back(id.substr(id.find('-') + 1));
    }
  }

  std::mt19937 random_;
  Time now_ = kStart;
  SavedHistory::ConfigMaps config_maps_;
  std::optional<SavedHistory> leader_;
  std::vector<std::string> running_;
  int pods_ = 0;
  std::map<std::string, Record::State> saved_;  // As of the last whole save.
  std::set<std::string> saved_ends_;
  std::set<std::string> touched_;
};

TEST(PageLog, LosesNothingSavedAndRevivesNothingWhateverFails) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    Churn churn(seed);
    for (int i = 0; i < 600; ++i) churn.step();
    EXPECT_GT(churn.checked, 500);
    EXPECT_LT(churn.most_pages, static_cast<std::size_t>(kHistorySlots));
  }
}

TEST(PageLog, WritesOnlyWhatChangesAndEmptiesWithAge) {
  SavedHistory::ConfigMaps config_maps;
  SavedHistory leader(config_maps, kSmall, kSmallPage);
  int writes = 0;
  const auto count = [&] { return ++writes > 0; };
  leader.history.apply(MakeReports("p", kStart).waits(Reason::no_room, "3 free").all());
  leader.save(kStart, count);
  leader.history.apply(MakeReports("p", kStart).waits(Reason::no_room, "2 free").all());
  leader.save(kStart + 1h, count);
  EXPECT_EQ(writes, 1);
  leader.history.apply(MakeReports("p", kStart).ends().all());
  leader.save(kStart + 2h);
  EXPECT_EQ(config_maps.size(), 1U);
  leader.save(kStart + 49h);
  EXPECT_TRUE(config_maps.empty());
}

TEST(PageLog, NamesAnUnreadablePageAndLeavesItAlone) {
  SavedHistory::ConfigMaps good;
  SavedHistory first(good, kSmall, kSmallPage);
  first.history.apply(MakeReports("p", kStart).bound().all());
  first.save(kStart);
  const JsonDocument object(good.at(0));
  const std::string content = object.root()["binaryData"]["records.pb.gz"].string();
  const std::string bytes = decode_base64(content);
  std::string flipped = bytes;
  flipped[bytes.size() / 2] ^= 1;

  const std::vector<std::pair<std::string, std::string>> cases = {
      {replaced(good.at(0), R"("version":"1")", R"("version":"2")"), R"(it has version "2")"},
      {replaced(good.at(0), R"("page":"1")", R"("page":"one")"), "page: "},
      {replaced(good.at(0), content, "!"), "records.pb.gz: "},
      {replaced(good.at(0), content, ""), "damaged"},
      {replaced(good.at(0), content, encode_base64(bytes.substr(0, bytes.size() / 2))), "damaged"},
      {replaced(good.at(0), content, encode_base64(flipped)), "damaged"},
      {R"({"data": {"owner": "someone else"}})", R"(it has version "")"}};
  for (const auto& [damaged, error] : cases) {
    SavedHistory::ConfigMaps config_maps = {{0, damaged}};
    SavedHistory leader(config_maps, kSmall, kSmallPage);
    ASSERT_EQ(leader.problems.size(), 1U) << damaged;
    EXPECT_TRUE(mentions(leader.problems[0].text, error));
    for (int i = 0; i < 200; ++i) {
      leader.history.apply(
          MakeReports(fmt::format("q{}", i), kStart + 1h * i).bound().ends().all());
      leader.save(kStart + 1h * i);
    }
    EXPECT_EQ(config_maps.at(0), damaged);
    EXPECT_GT(SavedHistory(config_maps, kSmall, kSmallPage).history.entries().size(), 40U);
  }
}

TEST(PageLog, SavesElsewhereWhatWasInAPageThatIsDamagedLater) {
  SavedHistory::ConfigMaps config_maps;
  SavedHistory leader(config_maps, kSmall, kSmallPage);
  leader.history.apply(MakeReports("p", kStart).bound().all());
  leader.save(kStart);
  config_maps[0] = "{}";
  leader.damaged_slot = 0;
  leader.history.apply(MakeReports("q", kStart + 1s).bound().all());
  leader.save(kStart);
  EXPECT_EQ(config_maps.at(0), "{}");
  EXPECT_EQ(summarize(SavedHistory(config_maps, kSmall, kSmallPage).history),
            "p: 1 on n1; Running\nq: 1 on n1; Running");
}

TEST(PageFormat, KnowsOnlyItsOwnNames) {
  const PageFormat format({"ns", "weft"});
  EXPECT_EQ(format.slot_named("weft-history-63"), 63);
  for (const char* name : {"weft-history-64", "weft-history-07", "weft-history--1", "weft-history",
                           "other-history-1", "weft-usage-2026-01-01-1", "7"}) {
    EXPECT_EQ(format.slot_named(name), std::nullopt) << name;
  }
}

}  // namespace
}  // namespace weft
