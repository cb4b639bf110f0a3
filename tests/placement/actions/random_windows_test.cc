// Random histories of pods, gangs, failovers and lost nodes under maintenance and a booking.

#include <fmt/core.h>

#include <random>

#include "tests/placement/actions/windows_fixture.h"
#include "tests/support/seeds.h"

namespace weft {
namespace {

class WindowHistory : public WindowWorld {
 public:
  explicit WindowHistory(unsigned seed) : random_(seed) {
    Settings base = with_queues({MakeQueue("own"), MakeQueue("a").promised(8), MakeQueue("b")});
    base.work_limits.pods_searched_in_full = seed % 2 == 0 ? 0 : 128;
    configure(base);
    for (int i = 0; i < 8; ++i) {
      MakeNode node(fmt::format("n{}", i), i == 5 ? 4 : 8);
      if (i == 6) node.taint(std::string(kCordonTaint));
      add(node.label("rack", i < 2 ? "closing" : "open"));
    }
    add(MakePod("stranger", 3).foreign().on("n7"));
    for (int i = 0; i < 10; ++i) submit();
    run(3s);

    const Duration closes = 1min * pick(20, 60);
    const Duration booked_from = 1min * pick(20, 60);
    closing_ = maintenance({{"rack", "closing"}}, closes, closes + 30min);
    booked_ = booking("own", pick(3, 16), booked_from, booked_from + 40min);
    set_windows({closing_, booked_});
    sent = [this](const PodWrite& write) { check_write(write); };
  }

  void play() {
    for (int step = 0; now() < began + 110min; ++step) {
      if (pick(0, 2) > 0) submit();
      if (pick(0, 2) == 0) end_some_work();
      if (pick(0, 15) == 0) restart();
      if (step == 15) lose_node("n3");
      pass(1s * pick(150, 250));
      check_open_windows();
    }
    // Afterwards, no pod waits beside a node that has room for it.
    for (const auto& [uid, each] : std::map(pods())) {
      if (!each.node.empty() && each.ours) remove(uid);
    }
    pass(5min);
    for (const auto& [uid, each] : pods()) {
      EXPECT_TRUE(where(uid) != "Maintenance" && where(uid) != "Booked") << uid;
    }
  }

  int window_evictions() const {
    return static_cast<int>(std::ranges::count_if(
        events(), [](const Event& event) { return event.reason.starts_with("EvictedFor"); }));
  }

 private:
  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  void submit() {
    const std::string name = fmt::format("j{}", ++jobs_);
    MakePod like(name, 1 << pick(0, 3));
    like.in_queue(std::array{"own", "a", "a", "b", "b"}.at(static_cast<std::size_t>(pick(0, 4))));
    like.with_priority(pick(0, 2));
    if (pick(0, 1) == 0) like.for_at_most(1min * pick(5, 70));
    if (like.membership.queue.name != "own" && pick(0, 4) == 0) like.scavenger();
    const int members = pick(0, 3) == 0 ? 2 : 1;
    for (int rank = 0; rank < members; ++rank) {
      if (members > 1) like.in_gang(name, members, rank);
      like.ref.uid = like.ref.name = fmt::format("{}-{}", name, rank);
      add(like);
    }
  }

  void end_some_work() {
    const std::string prefix = fmt::format("j{}-", pick(1, jobs_));
    for (const auto& [uid, each] : std::map(pods())) {
      if (uid.starts_with(prefix)) remove(uid);
    }
  }

  void lose_node(const std::string& name) {
    remove_node(name);
    for (const auto& [uid, each] : std::map(pods())) {
      if (each.node == name) remove(uid);
    }
  }

  void check_write(const PodWrite& write) {
    if (std::holds_alternative<PodWrite::Evict>(write.action)) {
      const EvictionCause& cause = *scheduler().pods().at(write.pod.uid).eviction.cause;
      const Terms& terms = pod(write.pod.uid).terms;
      if (cause.reason == "EvictedForMaintenance") {
        EXPECT_TRUE(terms.scavenger && closing_.is_open_at(now())) << write.pod.uid;
      } else if (cause.reason == "EvictedForBooking") {
        EXPECT_TRUE(terms.queue != "own" && booked_.is_open_at(now())) << write.pod.uid;
      }
    }
    const auto* bind = std::get_if<PodWrite::Bind>(&write.action);
    if (bind == nullptr || now() >= closing_.until || !is_closing(bind->decision.node)) return;
    const Terms& terms = bind->decision.terms;
    const bool ends_in_time = terms.runtime && now() + *terms.runtime <= closing_.from + 1s;
    EXPECT_TRUE(ends_in_time || (terms.scavenger && now() <= closing_.from + 1s)) << write.pod.uid;
  }

  static bool is_closing(const std::string& node) { return node == "n0" || node == "n1"; }

  void check_open_windows() {
    const auto has_settled = [&](const Window& window) {
      return window.is_open_at(now()) && window.is_open_at(now() - 1min);
    };
    std::int64_t for_the_queue = 0;
    for (const auto& [name, node] : nodes()) {
      if (name != "n6" && !is_closing(name)) for_the_queue += node.allocatable.gpus;
    }
    for (const auto& [uid, each] : pods()) {
      if (each.node.empty()) continue;
      if (is_closing(each.node)) {
        EXPECT_FALSE(each.terms.scavenger && has_settled(closing_)) << uid;
        if (each.terms.queue == "own") for_the_queue += each.request.resources.gpus;
      } else if (each.terms.queue != "own" && !each.terms.scavenger) {
        for_the_queue -= each.request.resources.gpus;
      }
    }
    // The booking avoids the nodes of the maintenance until that is over.
    if (has_settled(booked_) && now() < closing_.until) {
      EXPECT_GE(for_the_queue, booked_.gpus) << format_seconds(now());
    }
  }

  std::mt19937 random_;
  int jobs_ = 0;
  Window closing_;
  Window booked_;
};

TEST(RandomWindows, KeepTheirNodesAndGpusAndEvictOnlyWhatTheyMay) {
  int evictions = 0;
  for (const unsigned seed : Seeds(20)) {
    SCOPED_TRACE(seed);
    WindowHistory history(seed);
    history.play();
    evictions += history.window_evictions();
  }
  EXPECT_GT(evictions, 0);
}

}  // namespace
}  // namespace weft
