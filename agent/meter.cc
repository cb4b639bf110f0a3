#include "agent/meter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/log.h"

namespace weft {
namespace {

// A scan of the hardware can hold up the samples for some seconds.
constexpr Duration kLongestSampleGap = 20s;
// The report is an annotation, which must stay small while the API server is away.
constexpr std::int64_t kMostEndedPods = 256;

std::optional<unsigned> find_busiest(const CardSample& sample,
                                     const std::set<std::string>& instances) {
  unsigned busiest = 0;
  for (const std::string& uuid : instances) {
    const auto percent = sample.percent_by_instance.find(uuid);
    if (percent == sample.percent_by_instance.end()) return std::nullopt;
    busiest = std::max(busiest, percent->second);
  }
  return busiest;
}

}  // namespace

void UtilizationMeter::restore(const UtilizationReport& earlier) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [uid, measured] : earlier.pods) {
    const auto& [idle_time, joules] = measured.totals;
    PodReading& pod = readings_.pods[uid];
    pod.idle_time += idle_time;
    if (joules > 0) pod.joules = pod.joules.value_or(0) + static_cast<double>(joules);
  }
}

void UtilizationMeter::set_holders(const Holders& holders) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [uid, holder] : holders) {
    PodReading& pod = readings_.pods[uid];
    if (std::exchange(pod.holder, holder) != holder) pod.zero_since = kNever;
  }
  std::int64_t ended = 0;
  for (auto& [uid, pod] : readings_.pods) {
    pod.has_ended = !holders.contains(uid);
    if (pod.has_ended) pod = {.joules = pod.joules, .idle_time = pod.idle_time, .has_ended = true};
  }
  std::erase_if(readings_.pods, [&](const auto& each) {
    const PodReading& pod = each.second;
    const bool has_totals = pod.joules >= 1 || pod.idle_time >= 1s;
    return pod.has_ended && (!has_totals || ++ended > kMostEndedPods);
  });
}

void UtilizationMeter::add(std::span<const CardSample> samples, Time now) {
  const std::scoped_lock lock(mutex_);
  const Duration elapsed = now - std::exchange(readings_.as_of, now);
  for (auto& [uuid, card] : readings_.cards) card.percent.reset();
  std::map<std::string, std::vector<unsigned>> percents;  // By pod, of each card that is measured.
  for (const CardSample& sample : samples) {
    CardReading& card = readings_.cards[sample.uuid];
    card.percent = sample.percent;
    const Activity activity = divide_card(sample);
    bool is_reset = false;
    if (const std::optional<double> joules = take_energy(sample, elapsed, is_reset)) {
      card.joules = card.joules.value_or(0) + *joules;
      divide_energy(*joules, activity);
    }
    for (const auto& [uid, percent] : activity) {
      if (percent && !is_reset) percents[uid].push_back(*percent);
    }
  }
  for (auto& [uid, pod] : readings_.pods) {
    if (elapsed > kLongestSampleGap) pod.zero_since = kNever;
    update_pod(pod, percents[uid], now);
  }
}

// A card's figure is that of all its pods. It is divided only if every process at work is known to
// be one of theirs, which an MPS server is not.
UtilizationMeter::Activity UtilizationMeter::divide_card(const CardSample& sample) const {
  Activity activity;
  for (const auto& [uid, pod] : readings_.pods) {
    const auto held = pod.holder.cards.find(sample.uuid);
    if (held == pod.holder.cards.end()) continue;
    activity[uid] = held->second.empty() ? sample.percent : find_busiest(sample, held->second);
  }
  const auto is_holder = [&](const auto& each) { return activity.contains(each.first); };
  if (activity.size() < 2 || sample.percent_by_pod.empty() ||
      !std::ranges::all_of(sample.percent_by_pod, is_holder)) {
    return activity;
  }
  for (auto& [uid, percent] : activity) {
    const auto own = sample.percent_by_pod.find(uid);
    percent = own == sample.percent_by_pod.end() ? 0 : std::min(own->second, 100U);
  }
  return activity;
}

std::optional<double> UtilizationMeter::take_energy(const CardSample& sample, Duration elapsed,
                                                    bool& is_reset) {
  if (!sample.millijoules) {
    counters_.erase(sample.uuid);
    if (!sample.watts || elapsed > kLongestSampleGap) return std::nullopt;
    return *sample.watts * std::chrono::duration<double>(elapsed).count();
  }
  const std::uint64_t total = *sample.millijoules;
  const std::uint64_t last =
      std::exchange(counters_.try_emplace(sample.uuid, total).first->second, total);
  is_reset = total < last;
  if (is_reset) {
    log::warn("a GPU's energy counter was reset, so the idle time of its pods starts again",
              {{"device", sample.uuid}});
  }
  return is_reset ? 0 : static_cast<double>(total - last) / 1000;
}

// This is an estimate. Each pod gets an equal part of an idle card, and else a part by its
// activity.
void UtilizationMeter::divide_energy(double joules, const Activity& activity) {
  const auto weight = [](const std::optional<unsigned>& percent) {
    return percent.value_or(0) + 1.0;
  };
  double sum = 0;
  for (const auto& [uid, percent] : activity) sum += weight(percent);
  for (const auto& [uid, percent] : activity) {
    std::optional<double>& total = readings_.pods.at(uid).joules;
    total = total.value_or(0) + joules * weight(percent) / sum;
  }
}

void UtilizationMeter::update_pod(PodReading& pod, std::span<const unsigned> percents,
                                  Time now) const {
  const bool is_measured =
      !percents.empty() && percents.size() == pod.holder.cards.size() && !pod.holder.has_other_gpus;
  const unsigned sum = std::reduce(percents.begin(), percents.end());
  pod.percent =
      is_measured ? std::optional(sum / static_cast<double>(percents.size())) : std::nullopt;
  pod.zero_since = is_measured && sum == 0 ? std::min(pod.zero_since, now) : kNever;
  if (!is_idle(pod, now)) return;
  pod.idle_time += now - std::max(pod.zero_since, pod.idle_time_until);
  pod.idle_time_until = now;
}

bool UtilizationMeter::is_idle(const PodReading& pod, Time now) const {
  return pod.zero_since != kNever && now - pod.zero_since >= idle_after_;
}

UtilizationMeter::Readings UtilizationMeter::read() const {
  const std::scoped_lock lock(mutex_);
  return readings_;
}

UtilizationReport UtilizationMeter::report() const {
  const std::scoped_lock lock(mutex_);
  UtilizationReport report{readings_.as_of};
  for (const auto& [uid, pod] : readings_.pods) {
    const PodUtilization measured{
        is_idle(pod, readings_.as_of) ? pod.zero_since : kNever,
        {floor<std::chrono::seconds>(pod.idle_time), std::llround(pod.joules.value_or(0))}};
    if (measured != PodUtilization()) report.pods[uid] = measured;
  }
  return report;
}

void UtilizationMeter::forget_ended(const UtilizationReport& published) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(readings_.pods, [&](const auto& each) {
    return each.second.has_ended && published.pods.contains(each.first);
  });
}

}  // namespace weft
