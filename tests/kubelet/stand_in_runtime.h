// A container runtime that runs nothing, and notes what each container would have been given. A
// container whose name starts with "init" exits at once; the others run until they are stopped.
#pragma once

#include <map>
#include <memory>
#include <string>

namespace weft {

class StandInRuntime {
 public:
  using Environment = std::map<std::string, std::string>;

  explicit StandInRuntime(const std::string& socket);
  ~StandInRuntime();
  StandInRuntime(const StandInRuntime&) = delete;
  StandInRuntime& operator=(const StandInRuntime&) = delete;

  // By container.
  std::map<std::string, Environment> given_to(const std::string& pod) const;

 private:
  class Services;
  std::unique_ptr<Services> services_;
};

}  // namespace weft
