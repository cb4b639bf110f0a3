// The history of many jobs that come and go, in simulated time. The real scheduler places them, and
// the pages are encoded as for the API server, but are only counted. The baselines are a tenth of
// the jobs, and the same jobs with no history.
#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

#include <deque>
#include <random>

#include "base/clock.h"
#include "bench/figures.h"
#include "history/page_log.h"
#include "placement/in_memory_api.h"
#include "server/api/workload_gauges.h"
#include "server/history_options.h"
#include "server/sync/history_store.h"
#include "tests/support/builders.h"

namespace weft {
namespace {

constexpr double kMebibyte = 1 << 20;

double allocated_mebibytes() {
  std::uint64_t epoch = 1;
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
  std::size_t bytes = 0;
  std::size_t size = sizeof bytes;
  mallctl("stats.allocated", &bytes, &size, nullptr, 0);
  return static_cast<double>(bytes) / kMebibyte;
}

// Five jobs a second from 50 namespaces, each for five minutes. One in ten is a gang of four.
class JobStream {
 public:
  static constexpr Duration kInterval = 200ms;

  explicit JobStream(bool is_recorded) {
    scheduler_.configure({}, now_);
    for (int i = 0; i < 300; ++i) {
      scheduler_.upsert_node(MakeNode(fmt::format("node-{}", i), 8).model("NVIDIA-H100-80GB-HBM3"));
    }
    if (is_recorded) scheduler_.track_pods({});
    scheduler_.start(now_);
  }

  std::vector<PodReport> step(int job, bool submits) {
    now_ += kInterval;
    for (; !running_.empty() && running_.front().first + 5min <= now_; running_.pop_front()) {
      api_.succeed(running_.front().second, now_);
      api_.remove(running_.front().second, now_);
    }
    if (submits) submit(job);
    return scheduler_.take_pod_reports(now_);
  }

  bool is_over() const { return running_.empty(); }
  Time now() const { return now_; }

 private:
  void submit(int job) {
    const int size = job % 10 == 0 ? 4 : 1;
    const std::size_t first = running_.size();
    for (int i = 0; i < size; ++i) {
      MakePod pod(fmt::format("experiment-{}-{:05x}", job, random_() % 0x100000), 1);
      pod.cpus(1 + job % 4).in_namespace(fmt::format("team-{}", job % 50));
      if (size > 1) pod.in_gang(fmt::format("job-{}", job), size, i);
      pod.ref.uid = fmt::format("{:018x}{:018x}", random_(), random_());
      pod.created = now_;
      running_.emplace_back(now_, pod.ref.uid);
      api_.create(std::move(pod), now_);
    }
    settle();
    for (std::size_t i = first; i < running_.size(); ++i) {
      const std::string& uid = running_[i].second;
      const std::string node =
          scheduler_.cluster()[scheduler_.pods().at(uid).allocation.value().node].spec.name;
      scheduler_.filter({.uid = uid, .offered = {node}}, now_);
      scheduler_.bind(Ticket{i}, uid, node, now_);
    }
    settle();
  }

  void settle() {
    for (bool has_written = true; std::exchange(has_written, false);) {
      scheduler_.catch_up(now_);
      for (const Effect& effect : scheduler_.take_effects()) {
        if (const auto* write = std::get_if<PodWrite>(&effect)) {
          has_written |= api_.perform(*write, now_);
        }
      }
    }
  }

  Time now_{std::chrono::days(20'000)};
  Scheduler scheduler_;
  InMemoryApi api_{scheduler_};
  std::deque<std::pair<Time, std::string>> running_;
  std::mt19937_64 random_{1};
};

class CountedPages {
 public:
  explicit CountedPages(History& history) : log_(history) {}

  void save(Time now) {
    const auto write = [this](const StoredPage& page) {
      benchmark::DoNotOptimize(PageFormat({"weft-system", "weft"}).encode(page));
      written_ += sizes_[page.slot] = static_cast<double>(page.compressed.size());
      double stored = 0;
      for (const auto& [slot, size] : sizes_) stored += size;
      most_stored_ = std::max(most_stored_, stored);
      most_pages_ = std::max(most_pages_, sizes_.size());
      return ++writes_, PageLog::Result::done;
    };
    const auto remove = [this](int slot) {
      sizes_.erase(slot);
      return ++writes_, PageLog::Result::done;
    };
    log_.save(now, {write, remove});
  }

  void report(benchmark::State& state, Duration span) const {
    state.counters["most_stored_MiB"] = most_stored_ / kMebibyte;
    state.counters["most_pages"] = static_cast<double>(most_pages_);
    state.counters["writes_a_minute"] = 60 * writes_ / in_seconds(span);
    state.counters["written_KiB_a_second"] = written_ / 1024 / in_seconds(span);
  }

 private:
  PageLog log_;
  std::map<int, double> sizes_;  // By slot.
  double most_stored_ = 0;
  std::size_t most_pages_ = 0;
  double written_ = 0;
  double writes_ = 0;
};

void history_of_ended_jobs(benchmark::State& state) {
  for ([[maybe_unused]] const auto each : state) {
    const double memory_before = allocated_mebibytes();
    const Stopwatch stopwatch;
    JobStream stream(state.range(1) == 1);
    History history;
    CountedPages pages(history);
    const Time start = stream.now();
    double most_memory = 0;
    for (int job = 0; job < state.range(0) || !stream.is_over(); ++job) {
      history.apply(stream.step(job, job < state.range(0)));
      if (job % (HistoryStore::kSavePeriod / JobStream::kInterval) != 0) continue;
      pages.save(stream.now());
      most_memory = std::max(most_memory, allocated_mebibytes() - memory_before);
    }
    state.SetIterationTime(stopwatch.seconds());

    const Stopwatch scrape;
    std::size_t series = 0;
    for (const auto& family :
         to_gauges(history, HistoryOptions().workloads_with_series, stream.now())) {
      series += family.metric.size();
    }
    state.counters["scrape_ms"] = 1000 * scrape.seconds();
    state.counters["series"] = static_cast<double>(series);
    state.counters["records"] = static_cast<double>(history.entries().size());
    state.counters["most_memory_MiB"] = most_memory;
    pages.report(state, stream.now() - start);
  }
}

BENCHMARK(history_of_ended_jobs)
    ->ArgNames({"jobs", "recorded"})
    ->Args({200'000, 1})
    ->Args({100'000, 1})
    ->Args({100'000, 0})
    ->Args({10'000, 1})
    ->Apply(once);

}  // namespace
}  // namespace weft
