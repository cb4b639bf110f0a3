// Child processes. A child never outlives its Process, nor the thread that started it.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace weft {

struct Command {
  std::vector<std::string> arguments;              // The first is the program.
  std::map<std::string, std::string> environment;  // Added to this process's own.
};

// One of this process's own variables. Empty if it is not set.
std::string environment(const char* name);

// Where PATH has `program`; a name with a slash stands for itself.
std::optional<std::string> find_program(const std::string& program);

class Process {
 public:
  // Appends the child's output and errors to the file `log`. Throws if it cannot be started.
  Process(const Command& command, const std::string& log);
  Process(const Command& command, int output_fd, int error_fd);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void signal(int number) const;
  std::int64_t resident_bytes() const;
  std::int64_t peak_resident_bytes() const;
  Duration cpu_time() const;

  // The exit status as a shell gives it, or nothing if the child still runs after `patience`.
  std::optional<int> wait(Duration patience);

 private:
  void start(const Command& command, int output_fd, int error_fd);

  pid_t pid_ = -1;
  std::optional<int> status_;
};

struct CommandResult {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs `command` to its end. Throws if it cannot be started or takes longer than `patience`.
CommandResult run_command(const Command& command, Duration patience);

}  // namespace weft
