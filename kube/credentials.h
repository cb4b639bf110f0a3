// The secrets that a request needs, kept fresh. Safe from any thread.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/time.h"
#include "kube/config.h"

namespace weft::kube {

struct Credentials {
  std::string authority;
  std::string token;
  std::string certificate;
  std::string key;

  bool operator==(const Credentials&) const = default;
};

class CredentialSource {
 public:
  explicit CredentialSource(const Config& config) : config_(config) {}

  // Files are read again each minute, and a plugin is run again when its answer expires. If that
  // fails, what was good before is used; with nothing before, this throws BadInput.
  std::shared_ptr<const Credentials> get(Time now);

  // The server answered 401 to `refused`.
  void expire(const std::shared_ptr<const Credentials>& refused);

 private:
  void refresh(Time now);

  const Config& config_;
  std::mutex mutex_;  // Guards all below.
  std::shared_ptr<const Credentials> current_;
  Time read_again_at_;
  Credentials from_plugin_;
  Time plugin_expires_at_;
};

}  // namespace weft::kube
