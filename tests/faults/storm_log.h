// A storm's history as text: every change to a pod, every Event and every fault.
#pragma once

#include <map>
#include <string>

#include "tests/audit/objects.h"
#include "tests/support/world.h"

namespace weft {

class StormLog {
 public:
  explicit StormLog(World& world) : world_(world) {}

  // Nothing is kept until this is called.
  void keep() { is_kept_ = true; }
  const std::string& text() const { return text_; }

  void note(const std::string& line);
  void note(const Settings& settings, const audit::Queues& queues);
  void note(const audit::Pod& pod);
  void note_reservations();

 private:
  void note_if_changed(const std::string& subject, const std::string& line);

  World& world_;
  bool is_kept_ = false;
  std::string text_;
  std::map<std::string, std::string> last_lines_;  // By subject.
  std::size_t events_logged_ = 0;
};

}  // namespace weft
