// An HTTPS server on loopback that gives the answers of a script in turn, and notes what it was
// asked.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/certificates.h"

namespace weft::kube {

class ScriptedServer {
 public:
  struct Answer {
    int status = 200;
    std::vector<std::string> chunks;
    bool retry_after = false;
    bool breaks_off = false;
    std::string date;
  };
  struct Question {
    std::string target;
    std::string authorization;
    int from_port = 0;
    std::string accepted_encodings;
  };

  // Once the script is done, calls hang, like a quiet watch.
  ScriptedServer(const Certificate& own, std::deque<Answer> script,
                 const std::string& client_authority = "");
  ~ScriptedServer();
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;

  std::string url() const;
  std::vector<Question> questions() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::kube
