// NVML's functions, looked up at run time. One that the driver lacks returns kFunctionNotFound.
#pragma once

#include <dlfcn.h>

#include <string>

#include "agent/nvml_api.h"

namespace weft::nvml {

template <typename Signature>
struct Function;

template <typename... Parameters>
struct Function<Status(Parameters...)> {
  Status operator()(Parameters... arguments) const {
    if (address == nullptr) return kFunctionNotFound;
    return reinterpret_cast<Status (*)(Parameters...)>(address)(arguments...);
  }

  void* address;
};

struct Library {
  // Throws BadInput if there is no such file.
  static Library open(const std::string& file);

  void* handle;  // It is never closed, because NVML leaves threads behind.
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_LOOK_UP(name, symbol, parameters) \
  Function<Status parameters> name{dlsym(handle, #symbol)};
  WEFT_NVML_FUNCTIONS(WEFT_LOOK_UP)
#undef WEFT_LOOK_UP
  // NOLINTEND(bugprone-macro-parentheses)
};

std::string describe(Status status);

// The result of a function that returns text, or an empty string if it fails.
std::string text_of(const Function<Status(Device, char*, unsigned)>& function, Device device);

}  // namespace weft::nvml
