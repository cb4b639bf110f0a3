#include "base/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include <ctime>
#include <fstream>
#include "base/clock.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace weft {
namespace {

class Descriptor {
 public:
  Descriptor(int fd, const std::string& what) : fd_(fd) {
    if (fd < 0) throw std::system_error(errno, std::generic_category(), what);
  }
  ~Descriptor() { close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int fd() const { return fd_; }
  std::string content() const { return read_file(fmt::format("/proc/self/fd/{}", fd_)); }

 private:
  int fd_;
};

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!extra.contains(std::string(split(*entry, '=').front()))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : extra) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::int64_t read_memory(pid_t pid, std::string_view label) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  for (std::string word; status >> word && word != label;) {
  }
  std::int64_t kib = 0;
  status >> kib;
  return kib * 1024;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::string> find_program(const std::string& program) {
  const auto runnable = [](const std::string& path) { return access(path.c_str(), X_OK) == 0; };
  if (program.find('/') != std::string::npos) {
    return runnable(program) ? std::optional(program) : std::nullopt;
  }
  const char* path = std::getenv("PATH");
  for (const std::string_view directory : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    if (auto candidate = fmt::format("{}/{}", directory, program); runnable(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

Process::Process(const Command& command, const std::string& log) {
  const Descriptor file(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), log);
  start(command, file.fd(), file.fd());
}

Process::Process(const Command& command, int output_fd, int error_fd) {
  start(command, output_fd, error_fd);
}

void Process::start(const Command& command, int output_fd, int error_fd) {
  const auto program = find_program(command.arguments.at(0));
  if (!program) throw BadInput("cannot find the program {}", quote(command.arguments[0]));
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> argv = c_strings(arguments);
  const std::vector<char*> envp = c_strings(environment);
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  // Only async-signal-safe calls from here: another thread may have held a lock at the fork.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(no_input.fd(), STDIN_FILENO);
  dup2(output_fd, STDOUT_FILENO);
  dup2(error_fd, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  execve(program->c_str(), argv.data(), envp.data());
  _exit(127);
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

std::int64_t Process::resident_bytes() const { return read_memory(pid_, "VmRSS:"); }
std::int64_t Process::peak_resident_bytes() const { return read_memory(pid_, "VmHWM:"); }

Duration Process::cpu_time() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1'000'000);
}

std::optional<int> Process::wait(Duration patience) {
  for (const Time deadline = steady_now() + patience; !status_; sleep_for(2ms)) {
    if (int raw = 0; waitpid(pid_, &raw, WNOHANG) == pid_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    if (steady_now() >= deadline) break;
  }
  return status_;
}

CommandResult run_command(const Command& command, Duration patience) {
  // Files in memory: unlike a pipe they never fill, and a credential never reaches a disk.
  const Descriptor output(memfd_create("output", MFD_CLOEXEC), "memfd_create");
  const Descriptor errors(memfd_create("errors", MFD_CLOEXEC), "memfd_create");
  const auto status = Process(command, output.fd(), errors.fd()).wait(patience);
  if (!status) {
    throw BadInput("{} did not end within {} s", quote(command.arguments[0]), patience / 1s);
  }
  return {.status = *status, .output = output.content(), .errors = errors.content()};
}

}  // namespace weft
