// The setting `expedited`, which `weft expedite` writes.
#pragma once

#include <span>
#include <vector>

#include "codec/yaml/entry.h"
#include "placement/model/settings.h"

namespace weft {

inline constexpr std::size_t kMaxExpedited = 1024;

std::vector<Expedited> read_expedited(const Entry& list);

// These are for a whole document of settings that has only this key. Decoding throws BadInput.
std::string encode_expedited(std::span<const Expedited> workloads);
std::vector<Expedited> decode_expedited(std::string_view document);

}  // namespace weft
