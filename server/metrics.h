// What Prometheus sees. Labels come from fixed sets, never from users. Safe from any thread.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "placement/census.h"

namespace weft {

class Metrics {
 public:
  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  void record_call(std::string_view verb, std::string_view result, double seconds);
  void record_write(std::string_view kind, std::string_view result);
  void record_watch_failure(std::string_view collection);
  void record_round(double seconds);
  void set_settings_valid(bool valid);

  // In Prometheus' text format.
  std::string scrape(const Census& census, bool ready);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace weft
