// Certificates. OpenSSL stays behind this header.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

struct ssl_ctx_st;

namespace weft {

struct TlsFiles {
  std::string certificate;  // Empty: no TLS.
  std::string key;
  std::string client_authority;  // If given, callers need a certificate that it signed.
};

// Those files as they are now. While they do not go together, as when one has been replaced and the
// other not yet, the last that did are used. Safe from any thread.
class Certificates {
 public:
  struct Set {
    std::string certificate;  // These three in PEM.
    std::string key;
    std::string client_authority;
    std::string name;  // Its first DNS name, if it has one.
    Time expires_at;

    // What to verify it by, whether it signed itself or the clients' authority did. Never a key.
    std::string authority;
  };

  // Throws BadInput, naming the file.
  explicit Certificates(TlsFiles files);

  std::shared_ptr<const Set> current() { return load(); }
  // From now on each handshake takes the current ones. This must outlive `context`.
  void serve(ssl_ctx_st& context);

 private:
  struct Parsed;
  std::shared_ptr<const Set> load();

  const TlsFiles files_;
  std::mutex mutex_;  // Guards all below.
  std::shared_ptr<const Set> set_;
  Time read_at_;
  std::string problem_;
};

struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;
};

// Of the first certificate in `chain`, if it is in date, is for a client, and leads to `authority`.
std::optional<Subject> verify_client(const std::string& chain, const std::string& authority);

}  // namespace weft
