// The syntax tree of a selector, and its parser. docs/dra.md lists the subset of CEL.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dra/attribute.h"

namespace re2 {
class RE2;
}

namespace weft::dra {

inline constexpr std::size_t kMaxSelectorBytes = 4096;
inline constexpr int kMaxSelectorDepth = 64;

struct Expression {
  enum class Kind : std::uint8_t {
    literal,
    quantity,  // `value` is its thousandths.
    driver,
    is_shareable,
    attributes,
    capacities,
    bind,      // `cel.bind`: a variable's value, and the expression that uses it.
    variable,  // `value` counts the binds that enclose its own.
    member,    // Of a map. `value` is the key, here and in `has`.
    has,
    conditional,
    any,
    all,
    negation,
    equal,
    unequal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    in_list,  // The item, and then the items of the list.
    in_map,
    to_integer,
    lower_ascii,
    upper_ascii,
    matches,
    starts_with,
    ends_with,
    contains,
    substring,
    is_greater_than,
    is_less_than,
    compare_to,
    major,
    minor,
    patch,
  };

  Kind kind = Kind::literal;
  Attribute value;
  std::vector<Expression> operands;         // A method's receiver comes first.
  std::shared_ptr<const re2::RE2> pattern;  // For `matches`.
};

// Throws BadInput for anything outside the subset or past the limits, naming the place.
Expression parse_expression(std::string_view text);

}  // namespace weft::dra
