#include "agent/mps.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/errors.h"

namespace weft {
namespace {

constexpr int kGreetingWaitMs = 100;

// Returns 0 or an errno. It lets the daemon speak first, so as not to hang up on its greeting.
int try_connecting(const sockaddr_un& address, int type) {
  const int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno;
  const bool is_connected =
      connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  const int error = is_connected ? 0 : errno;
  pollfd greeting{fd, POLLIN};
  if (is_connected) poll(&greeting, 1, kGreetingWaitMs);
  close(fd);
  return error;
}

}  // namespace

// NVIDIA does not document the socket's type.
void require_mps_daemon(const std::filesystem::path& pipe_directory) {
  const std::string path = pipe_directory / "control";
  sockaddr_un address{AF_UNIX};
  if (path.size() >= sizeof(address.sun_path)) {
    throw BadInput("{}: the path is too long for a socket", path);
  }
  path.copy(address.sun_path, path.size());
  int error = try_connecting(address, SOCK_SEQPACKET);
  if (error == EPROTOTYPE) error = try_connecting(address, SOCK_STREAM);
  if (error != 0) {
    throw BadInput("no MPS daemon answers at {}: {}", path, std::generic_category().message(error));
  }
}

}  // namespace weft
