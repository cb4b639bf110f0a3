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
  void notify(const PodRef& pod, std::string_view reason, std::string text,
              Event::Tells tells = Event::Tells::news) {
    add(Event{.ns = pod.ns,
              .name = pod.name,
              .uid = pod.uid,
              .reason = std::string(reason),
              .text = std::move(text),
              .tells = tells});
  }

  std::vector<Effect> take() { return std::exchange(effects_, {}); }

 private:
  std::vector<Effect> effects_;
};

}  // namespace weft
