// The merge patches that weft sends to ResourceClaims. Each names the version that it is for.
#pragma once

#include <functional>
#include <string>

#include "placement/model/effects.h"

namespace weft {

std::string encode_claim_mark(const ClaimWrite& write, const ClaimWrite::Mark& mark,
                              std::string_view scheduler_name);
// These two are for the status subresource.
std::string encode_claim_allocation(const ClaimWrite& write, const ClaimWrite::Allocate& allocation,
                                    const std::function<std::string()>& make_uuid, Time now);
std::string encode_claim_deallocation(const ClaimWrite& write);

}  // namespace weft
