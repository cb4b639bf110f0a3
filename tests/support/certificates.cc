#include "tests/support/certificates.h"

#include <stdexcept>

#include "base/process.h"

namespace weft {

Certificate::Certificate(const TempDirectory& directory, const std::string& name,
                         const std::string& alt_names)
    : file(directory / (name + ".crt")), key_file(directory / (name + ".key")) {
  const CommandResult result =
      run_command({{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=" + name, "-addext",
                    "subjectAltName=" + alt_names, "-keyout", key_file, "-out", file}},
                  60s);
  if (result.status != 0) throw std::runtime_error(result.errors);
}

}  // namespace weft
