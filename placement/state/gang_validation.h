// Finds what makes a gang Invalid although each of its members is valid by itself. `pending` is the
// members that wait or hold capacity, in order of rank.
#pragma once

#include <optional>
#include <span>

#include "placement/state/gang.h"

namespace weft {

std::optional<Refusal> find_disagreement(const Gang& gang, std::span<Pod* const> pending);

// For a gang that has not started, and of which `needed` members must start together.
std::optional<Refusal> check_parallelism(const Layout& layout, std::span<Pod* const> pending,
                                         int needed);

}  // namespace weft
