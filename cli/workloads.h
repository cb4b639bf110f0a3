// Workloads, as `explain` and `plan` print them.
#pragma once

#include <proto/weft.pb.h>

#include <span>
#include <string>

namespace weft::cli {

enum class Mood : std::uint8_t { is, would };

std::string show_workloads(const google::protobuf::RepeatedPtrField<v1::Workload>& workloads,
                           Mood mood);
// "Label:" and the text, wrapped. It is empty if the text is.
std::string show_field(std::string_view label, std::string_view text);
// "n1, n2, n3 and 5 more", of `count` names in all.
std::string show_some(std::span<const std::string> names, std::size_t count, std::size_t most = 3);
std::string show_name(const v1::PodName& pod);
std::string show_indices(const google::protobuf::RepeatedField<int>& gpus);

}  // namespace weft::cli
