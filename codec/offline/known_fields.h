// The fields that manifests may have, in the parts of them that matter to scheduling.
#pragma once

#include <string_view>
#include <vector>

namespace weft {

struct KnownField {
  std::string_view name;
  std::string_view type;  // Empty if its contents are not checked.
  // Whether the field is a list of that type, or a map whose values have that type.
  enum class Form : char { one, list, map } form = Form::one;
};

struct KnownType {
  std::string_view name;
  std::vector<KnownField> fields;
  // Kubernetes' own types are complete up to 1.37. An operator's may have more fields.
  bool is_complete = true;
};

// Both return null if there is no such type. An object's type is found by its API group and kind.
const KnownType* find_known_type(std::string_view name);
const KnownType* find_known_type(std::string_view api_version, std::string_view kind);

}  // namespace weft
