#include "kube/lease.h"

#include <algorithm>
#include <ctime>

#include <utility>
#include "base/clock.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "base/log.h"

namespace weft::kube {
namespace {

constexpr std::string_view kAddressKey = "weft.scheduler/address";
constexpr int kPatience = 3;  // With one call, in periods.

Duration since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1'000'000);
}

std::string collection_of(const Lease::Options& options) {
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", escape(options.ns));
}

}  // namespace

Lease::Lease(Config config, Options options)
    : client_(std::move(config)),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Lease::resign() {
  thread_ = {};
  if (!term()) return;
  // A renewal that was cut short may have landed.
  if (look({}).empty() && holder_ == options_.identity) write(/*holds=*/false, {});
}

std::optional<Lease::Term> Lease::term() const {
  const std::scoped_lock lock(mutex_);
  return since_boot() < held_until_ ? std::optional(term_) : std::nullopt;
}

std::string Lease::address_of_holder() const {
  const std::scoped_lock lock(mutex_);
  return since_boot() < expires_at_ ? address_ : "";
}

void Lease::run(const std::stop_token& stop) {
  do {
    std::string problem = look(stop);
    const bool is_open =
        holder_.empty() || holder_ == options_.identity || since_boot() >= expires_at_;
    if (problem.empty() && is_open) problem = write(/*holds=*/true, stop);
    if (problem != std::exchange(problem_, problem) && !problem.empty() && !stop.stop_requested()) {
      log::warn("cannot compete for the lease", {{"lease", options_.name}, {"error", problem}});
    }
  } while (sleep_for(options_.period * (term() && problem_.empty() ? 2 : 1), stop));
}

std::string Lease::look(const std::stop_token& stop) {
  const Reply reply = client_.send({.path = collection_of(options_) + '/' + escape(options_.name),
                                    .timeout = kPatience * options_.period,
                                    .waits_out_throttling = false},
                                   stop);
  // If it was deleted, its holder may not know yet, and is waited out like any other.
  if (reply.status == 404) version_.clear();
  if (!reply.ok()) return reply.status == 404 ? "" : reply.error();
  try {
    const JsonDocument lease(reply.body);
    observe(lease.root());
  } catch (const BadInput& error) {
    return error.what();
  }
  return "";
}

void Lease::observe(Json lease) {
  const Json spec = lease["spec"];
  version_ = lease["metadata"]["resourceVersion"].text();
  holder_ = spec["holderIdentity"].text();
  acquired_ = spec["acquireTime"].text();
  transitions_ = spec["leaseTransitions"].integer();
  const bool is_renewed = std::exchange(record_, spec.dump()) != spec.dump();
  const std::chrono::seconds stated(
      std::clamp<std::int64_t>(spec["leaseDurationSeconds"].integer(), 0, 3600));

  const std::scoped_lock lock(mutex_);
  if (is_renewed) expires_at_ = since_boot() + std::max<Duration>(stated, options_.duration);
  if (holder_ != options_.identity) held_until_ = {};
  const bool is_anothers = !holder_.empty() && holder_ != options_.identity;
  address_ = is_anothers ? lease["metadata"]["annotations"][kAddressKey].text() : "";
}

std::string Lease::write(bool holds, const std::stop_token& stop) {
  const std::string now = format_time(wall_now());
  const bool is_new = holder_ != options_.identity || acquired_.empty();
  JsonValue lease = {
      {"apiVersion", "coordination.k8s.io/v1"},
      {"kind", "Lease"},
      {"metadata", {{"name", options_.name}, {"annotations", {{kAddressKey, options_.address}}}}},
      {"spec",
       {{"holderIdentity", holds ? options_.identity : ""},
        {"leaseDurationSeconds", std::max<std::int64_t>(options_.duration / 1s, 1)},
        {"acquireTime", is_new ? now : acquired_},
        {"renewTime", now},
        {"leaseTransitions", transitions_ + (is_new && !version_.empty() ? 1 : 0)}}}};
  Call call{.method = "POST",
            .path = collection_of(options_),
            .timeout = kPatience * options_.period,
            .waits_out_throttling = false};
  if (!version_.empty()) {
    lease["metadata"]["resourceVersion"] = version_;
    call.method = "PUT";
    call.path += '/' + escape(options_.name);
  }
  call.body = to_text(lease);

  const Duration asked_at = since_boot();
  const Reply reply = client_.send(call, stop);
  if (!reply.ok()) return reply.status == 409 ? "" : reply.error();  // A rival was quicker.
  const std::scoped_lock lock(mutex_);
  if (since_boot() >= held_until_) ++term_;
  held_until_ = holds ? asked_at + options_.renew_deadline : Duration();
  address_.clear();
  return "";
}

}  // namespace weft::kube
