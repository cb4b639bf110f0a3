#include "tests/faults/storm.h"

#include <gtest/gtest.h>

#include <cmath>
#include <iostream>

#include "base/text.h"
#include "tests/support/seeds.h"

namespace weft {
namespace {

std::string log_of(unsigned seed, bool has_idle_jobs = false) {
  Storm::Tally unused;
  Storm storm(seed, unused, has_idle_jobs);
  storm.keep_log();
  storm.play();
  return storm.log();
}

void report(const Storm::Tally& tally) {
  const auto& [bindings, whole_gangs, victims, reclaimed, undone] = tally.audited;
  std::map<std::string, std::int64_t> counts = {
      {"bindings", bindings}, {"whole gangs", whole_gangs},
      {"victims", victims},   {"reclaimed", reclaimed},
      {"undone", undone},     {"of the rarest fault", std::ranges::min(tally.faults)}};
  counts.insert(tally.examined.begin(), tally.examined.end());
  for (const auto& [what, count] : counts) {
    std::cout << count << ' ' << what << '\n';
    EXPECT_GT(count, 0) << "the seeds tried nothing " << what;
  }
}

// How often each excuse may be used in 100,000 seeds.
int ceiling_of(std::string_view excuse) {
  const std::map<std::string_view, int> ceilings = {
      {"lost_node", 1500},         {"taken_node", 600},        {"stuck_pod", 1400},
      {"changed_spread", 40},      {"lost_member", 550},       {"refused_victim", 450},
      {"skewed_clock", 70},        {"refused_pod", 5500},      {"refused_member", 450},
      {"unanswered_eviction", 35}, {"lost_record", 10},        {"late_eviction", 10},
      {"unsaved_deletion", 10},    {"late_replacement", 10},   {"lost_peer", 10},
      {"scaled_preemptor", 220},   {"late_scaling", 60},       {"interrupted_restart", 150},
      {"lost_place", 220},         {"slow_replacement", 40},   {"outranked_restart", 40},
      {"unsaved_growth", 15},      {"unsaved_suspension", 15}, {"unsaved_move", 30}};
  return ceilings.at(excuse);
}

// A run of any size gets its share of each ceiling, and a margin for chance that is three standard
// deviations of a Poisson count, plus one.
void expect_few_excuses(const audit::ExcuseCounts& counts, std::size_t seeds) {
  for (std::size_t kind = 0; kind < counts.size(); ++kind) {
    const std::string_view name = audit::kExcuseNames.at(kind);
    const double share = ceiling_of(name) * static_cast<double>(seeds) / 100'000;
    std::cout << counts.at(kind) << " excused by " << name << '\n';
    EXPECT_LE(counts.at(kind), share + 3 * std::sqrt(share) + 1)
        << "The excuse " << name << " is past its ceiling.";
  }
}

TEST(Storms, BreakNoPromise) {
  Storm::Tally tally;
  const Seeds seeds(300);
  const bool prints_digests = !environment("WEFT_DIGEST").empty();
  int failures = 0;
  for (const unsigned seed : seeds) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Digest digest;
    Storm storm(seed, tally);
    if (prints_digests) storm.keep_digest(digest);
    const std::vector<std::string> findings = storm.play();
    if (prints_digests) std::cout << seed << ' ' << digest.text() << '\n';
    if (findings.empty()) continue;
    ADD_FAILURE() << join(findings, "\n") << "\nFor its history, run scripts/storm 1 " << seed;
    if (++failures == 20 && !prints_digests) return;
  }
  if (prints_digests) return;
  if (seeds.size() == 1) std::cout << log_of(seeds.front());
  if (seeds.size() >= 300) report(tally);
  if (seeds.size() > 1) expect_few_excuses(tally.excuses, seeds.size());
}

TEST(Storms, WithIdleJobsBreakNoPromise) {
  Storm::Tally tally;
  const Seeds seeds(100);
  for (const unsigned seed : seeds) {
    const std::vector<std::string> findings = Storm(seed, tally, /*has_idle_jobs=*/true).play();
    EXPECT_EQ(join(findings, "\n"), "") << "For its history, run scripts/storm --idle 1 " << seed;
  }
  if (seeds.size() == 1) std::cout << log_of(seeds.front(), /*has_idle_jobs=*/true);
  std::cout << tally.examined["evicted as idle"] << " evicted as idle\n";
  if (seeds.size() == 1) return;
  EXPECT_GT(tally.examined["evicted as idle"], 0);
  // Their faults last about three times as long as those of the other storms.
  expect_few_excuses(tally.excuses, 3 * seeds.size());
}

TEST(Storms, AreDecidedByTheirSeeds) {
  EXPECT_EQ(log_of(7), log_of(7));
  EXPECT_NE(log_of(7), log_of(8));
}

}  // namespace
}  // namespace weft
