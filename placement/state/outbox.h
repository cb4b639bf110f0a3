// Collects the effects that the scheduler wants performed, in order, until its owner takes them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "placement/model/effects.h"

namespace weft {

class Outbox {
 public:
  template <class AnEffect>
  void add(AnEffect effect) {
    effects_.emplace_back(std::move(effect));
  }

  // Adds an Event about a pod.
  void notify(const PodRef& pod, std::string_view reason, std::string text) {
    add(about(pod, reason, std::move(text)));
  }
  // The same, for an Event that also goes into the journal of decisions.
  void notify(const PodSpec& pod, std::string_view reason, std::string text, Event::Tells tells) {
    Event event = about(pod.ref, reason, std::move(text));
    event.tells = tells;
    event.job = pod.membership.job();
    add(std::move(event));
  }

  std::vector<Effect> take() { return std::exchange(effects_, {}); }

 private:
  static Event about(const PodRef& pod, std::string_view reason, std::string text) {
    return {.ns = pod.ns,
            .name = pod.name,
            .uid = pod.uid,
            .reason = std::string(reason),
            .text = std::move(text)};
  }

  std::vector<Effect> effects_;
};

}  // namespace weft
