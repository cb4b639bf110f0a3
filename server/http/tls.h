// Loads and verifies certificates. This header exposes no OpenSSL header.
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
  std::string client_authority;  // If set, clients need a certificate signed by this CA.
};

// The current contents of the TlsFiles, reloaded when they change. While the files do not match, as
// when the certificate has been replaced but the key has not, the last valid set stays in use.
// Thread-safe.
class Certificates {
 public:
  struct Set {
    std::string certificate;  // This field and the next two are in PEM.
    std::string key;
    std::string client_authority;
    std::string name;  // The certificate's first DNS name, if it has one.
    Time expires_at;

    // The CA bundle that verifies the certificate, whether it is self-signed or signed by the
    // client CA. It never contains a key.
    std::string authority;
  };

  // Throws BadInput, naming the file.
  explicit Certificates(TlsFiles files);

  std::shared_ptr<const Set> current() { return load(); }
  // Makes each handshake on `context` use the current certificates. This object must outlive
  // `context`.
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

// Returns the subject of the first certificate in `chain`, if that certificate is currently valid,
// allows client authentication, and chains to `authority`.
std::optional<Subject> verify_client(const std::string& chain, const std::string& authority);

}  // namespace weft
