#pragma once

#include <functional>
#include <string>

namespace weft {

// Takes a sentence that says which promise a check has found broken.
using Report = std::function<void(const std::string&)>;

}  // namespace weft
