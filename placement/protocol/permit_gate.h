// Makes one gang's members bind all-or-nothing, like a Permit plugin. It is a pure state machine
// over the members' UIDs. Members wait at the gate until the gang's minimum has arrived. Then all
// but one are bound, and that one is bound last. Its UID is the start id, so finding that pod
// unbound shows that the gang was only partly bound.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace weft {

class PermitGate {
 public:
  void arrive(const std::string& uid) { waiting_.push_back(uid); }

  // Returns the members to bind now, given how many more the gang needs. Call it after every
  // change.
  [[nodiscard]] std::vector<std::string> admit(int needed);

  void bound(const std::string& uid);

  // Removes a member that was deleted, whose bind call was cancelled, or whose Binding failed.
  // Returns true if that interrupted a start. The gate then closes again, and the members that were
  // not yet admitted keep waiting.
  bool leave(const std::string& uid);

  // Whether a start is under way.
  bool is_open() const { return phase_ != Phase::closed; }
  bool awaits_bindings() const { return !being_bound_.empty(); }
  const std::string& start_id() const { return last_; }
  // Resumes an interrupted start, which keeps its id if its last member arrives.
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
