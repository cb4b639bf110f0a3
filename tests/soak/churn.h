// Keeps a real cluster busy with gangs, lone pods and shares of three queues. It ends only jobs
// that run whole or cannot start, so that what weft left undone is still there at the end.
#pragma once

#include <random>
#include <stop_token>

#include "demo/manifest.h"
#include "kube/client.h"
#include "tests/soak/witness.h"

namespace weft {

class Churn {
 public:
  static constexpr int kNodes = 8;
  static constexpr int kGpusOnANode = 8;

  explicit Churn(kube::Client& client) : client_(client) {}

  // Creates the nodes, the queues and the priorities, and tells an auditor of them.
  audit::Auditor set_up();
  void run(const Witness& witness, const std::stop_token& stop);
  // Until the API server has it.
  void create(const sim::Manifest& object);
  void insist(const kube::Call& call);

 private:
  struct Job {
    int pods = 0;
    Time created;
  };

  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  void submit();
  void end_some(const Witness& witness);

  kube::Client& client_;
  std::mt19937 random_{std::random_device()()};
  std::map<std::string, Job> jobs_;
  int jobs_made_ = 0;
};

}  // namespace weft
