#include "agent/nvml_library.h"

#include <map>

#include "base/errors.h"

namespace weft::nvml {

Library Library::open(const std::string& file) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw BadInput("no NVIDIA driver: {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  return {handle};
}

std::string describe(Status status) {
  static const std::map<Status, std::string> known = {
      {kNotSupported, "the call is not supported"},
      {kNoPermission, "permission is denied"},
      {kDriverNotLoaded, "the driver is not loaded"},
      {kFunctionNotFound, "the driver is too old to have the call"},
      {kGpuLost, "the GPU has fallen off the bus"},
      {kResetRequired, "the GPU needs a reset"},
      {kVersionMismatch, "the library and the driver differ in version"}};
  return known.contains(status) ? known.at(status) : fmt::format("NVML error {}", status);
}

std::string text_of(const Function<Status(Device, char*, unsigned)>& function, Device device) {
  std::array<char, kTextSize + 1> text{};
  return function(device, text.data(), kTextSize) == kSuccess ? text.data() : "";
}

}  // namespace weft::nvml
