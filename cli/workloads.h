// Workloads, as `explain` and `plan` print them.
#pragma once

#include <proto/weft.pb.h>

#include <string>

namespace weft::cli {

enum class Mood : std::uint8_t { is, would };

std::string show_workloads(const google::protobuf::RepeatedPtrField<v1::Workload>& workloads,
                           Mood mood);
std::string show_name(const v1::PodName& pod);
std::string show_indices(const google::protobuf::RepeatedField<int>& gpus);

}  // namespace weft::cli
