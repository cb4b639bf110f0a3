// One gang's gate, as a pure state machine over its members' UIDs. Members wait at it until the
// minimum has arrived. Then all but one are bound, and that one last: its UID is the start's id, so
// whoever finds it unbound knows that the start broke off.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace weft {

class PermitGate {
 public:
  void arrive(const std::string& uid) { waiting_.push_back(uid); }

  // The members to bind now, given how many more the gang needs. Call it after every change.
  [[nodiscard]] std::vector<std::string> admit(int needed);

  void bound(const std::string& uid);

  // The member is gone, hung up, or was not bound. True if that broke a start off: the gate is then
  // closed again, with those who were not yet let through still at it.
  bool leave(const std::string& uid);

  // Whether a start is under way.
  bool is_open() const { return phase_ != Phase::closed; }
  const std::string& start_id() const { return last_; }
  // Takes up an earlier start, so that it keeps its id if its last member comes.
  void resume(const std::string& start_id) {
    if (!is_open()) last_ = start_id;
  }

 private:
  enum class Phase : std::uint8_t { closed, binding_the_rest, binding_the_last };

  Phase phase_ = Phase::closed;
  std::vector<std::string> waiting_;
  std::set<std::string> being_bound_;
  std::string last_;
};

}  // namespace weft
