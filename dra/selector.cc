#include "dra/selector.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace weft::dra {
namespace {

// An error is a value, because && and || may yet ignore it.
struct Error {
  std::string text = "it applies an operator or a function to the wrong type";
};
struct Quantity {
  std::int64_t thousandths = 0;
};
// A device's attributes or capacities: all domains, or the names within one.
struct Map {
  bool has_capacities = false;
  std::optional<std::string> domain;
};
using Value = std::variant<Error, bool, std::int64_t, std::string, Version, Quantity, Map>;

Value to_value(const Attribute& attribute) {
  return std::visit([](const auto& each) { return Value(each); }, attribute);
}

// Returns the order of two versions or two quantities, which have methods in place of operators.
std::optional<std::strong_ordering> compare_objects(const Value& a, const Value& b) {
  if (a.index() != b.index()) return std::nullopt;
  if (const auto* version = std::get_if<Version>(&a)) {
    return compare_precedence(*version, std::get<Version>(b));
  }
  const auto* quantity = std::get_if<Quantity>(&a);
  if (quantity == nullptr) return std::nullopt;
  return quantity->thousandths <=> std::get<Quantity>(b).thousandths;
}

std::optional<std::strong_ordering> compare_scalars(const Value& a, const Value& b) {
  if (a.index() != b.index()) return std::nullopt;
  if (const auto* flag = std::get_if<bool>(&a)) return std::strong_order(*flag, std::get<bool>(b));
  if (const auto* text = std::get_if<std::string>(&a)) return *text <=> std::get<std::string>(b);
  const auto* number = std::get_if<std::int64_t>(&a);
  return number == nullptr ? std::nullopt : std::optional(*number <=> std::get<std::int64_t>(b));
}

// A scalar differs from a value of any other type, but a version or a quantity cannot be compared
// with one.
Value are_equal(const Value& a, const Value& b) {
  if (const auto order = compare_objects(a, b)) return std::is_eq(*order);
  if (!compare_scalars(a, a)) return Error();
  return compare_scalars(a, b) == std::strong_ordering::equal;
}

bool is_true(const Value& value) {
  const auto* flag = std::get_if<bool>(&value);
  return flag != nullptr && *flag;
}

// The positions count code points.
Value cut_substring(const std::string& text, std::span<const Value> positions) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((static_cast<unsigned char>(text[i]) & 0xC0U) != 0x80U) starts.push_back(i);
  }
  starts.push_back(text.size());
  std::array<std::size_t, 2> range = {0, text.size()};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto* position = std::get_if<std::int64_t>(&positions[i]);
    if (position == nullptr) return Error();
    if (*position < 0 || *position >= std::ssize(starts)) return Error{"an index is out of range"};
    range.at(i) = starts[static_cast<std::size_t>(*position)];
  }
  if (range[0] > range[1]) return Error{"an index is out of range"};
  return text.substr(range[0], range[1] - range[0]);
}

Value call_on_text(const Expression& call, const std::string& text,
                   std::span<const Value> arguments) {
  using enum Expression::Kind;
  const auto* other = arguments.empty() ? nullptr : std::get_if<std::string>(arguments.data());
  switch (call.kind) {
    case lower_ascii: return to_lower(text);
    case upper_ascii: return to_upper(text);
    case matches: return re2::RE2::PartialMatch(text, *call.pattern);
    case substring: return cut_substring(text, arguments);
    case to_integer: {
      const auto number = parse_integer(text);
      return number ? Value(*number) : Error{quote(text) + " is not an integer"};
    }
    default: break;
  }
  if (other == nullptr) return Error();
  if (call.kind == starts_with) return text.starts_with(*other);
  if (call.kind == ends_with) return text.ends_with(*other);
  return call.kind == contains ? Value(text.find(*other) != std::string::npos) : Error();
}

// For the operators and functions that need all their operands, none of which is an error.
Value call(const Expression& expression, std::span<const Value> operands) {
  using enum Expression::Kind;
  const Value& first = operands.front();
  const auto test = [](std::optional<std::strong_ordering> order, const auto& answer) {
    return order ? Value(answer(*order)) : Error();
  };
  const auto scalars = [&] { return compare_scalars(first, operands.back()); };
  const auto objects = [&] { return compare_objects(first, operands.back()); };
  const auto part_of_version = [&](std::size_t part) {
    const auto* version = std::get_if<Version>(&first);
    return version == nullptr ? Value(Error()) : version->numbers.at(part);
  };
  switch (expression.kind) {
    case negation: return std::holds_alternative<bool>(first) ? Value(!is_true(first)) : Error();
    case equal: return are_equal(first, operands.back());
    case unequal: return !is_true(are_equal(first, operands.back()));
    case less: return test(scalars(), [](auto order) { return std::is_lt(order); });
    case less_or_equal: return test(scalars(), [](auto order) { return std::is_lteq(order); });
    case greater: return test(scalars(), [](auto order) { return std::is_gt(order); });
    case greater_or_equal: return test(scalars(), [](auto order) { return std::is_gteq(order); });
    case is_less_than: return test(objects(), [](auto order) { return std::is_lt(order); });
    case is_greater_than: return test(objects(), [](auto order) { return std::is_gt(order); });
    case compare_to:
      return test(objects(), [](auto order) {
        return std::int64_t{std::is_gt(order)} - std::int64_t{std::is_lt(order)};
      });
    case major: return part_of_version(0);
    case minor: return part_of_version(1);
    case patch: return part_of_version(2);
    default: break;
  }
  if (const auto* text = std::get_if<std::string>(&first)) {
    return call_on_text(expression, *text, operands.subspan(1));
  }
  const bool is_integer = std::holds_alternative<std::int64_t>(first);
  return expression.kind == to_integer && is_integer ? first : Error();
}

class Evaluator {
 public:
  explicit Evaluator(const PublishedDevice& device) : device_(device) {}

  Value evaluate(const Expression& expression) {
    using enum Expression::Kind;
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case literal: return to_value(expression.value);
      case quantity: return Quantity{std::get<std::int64_t>(expression.value)};
      case driver: return device_.device->driver;
      case is_shareable: return device_.device->is_shareable;
      case attributes: return Map{.has_capacities = false};
      case capacities: return Map{.has_capacities = true};
      case variable:
        return variables_.at(static_cast<std::size_t>(std::get<std::int64_t>(expression.value)));
      case bind: return evaluate_bind(operands);
      case any: return evaluate_chain(operands, /*deciding=*/true);
      case all: return evaluate_chain(operands, /*deciding=*/false);
      case conditional: return evaluate_conditional(operands);
      default: return evaluate_strictly(expression);
    }
  }

 private:
  Value evaluate_bind(std::span<const Expression> operands) {
    variables_.push_back(evaluate(operands[0]));
    Value result = evaluate(operands[1]);
    variables_.pop_back();
    return result;
  }

  Value evaluate_chain(std::span<const Expression> operands, bool deciding) {
    Value result = !deciding;
    for (const Expression& operand : operands) {
      Value value = evaluate(operand);
      if (!std::holds_alternative<bool>(value)) {
        result = std::holds_alternative<Error>(value) ? std::move(value) : Error();
      } else if (is_true(value) == deciding) {
        return deciding;
      }
    }
    return result;
  }

  Value evaluate_conditional(std::span<const Expression> operands) {
    Value condition = evaluate(operands[0]);
    if (std::holds_alternative<Error>(condition)) return condition;
    if (!std::holds_alternative<bool>(condition)) return Error();
    return evaluate(operands[is_true(condition) ? 1 : 2]);
  }

  // An error in any operand is the result.
  Value evaluate_strictly(const Expression& expression) {
    using enum Expression::Kind;
    std::vector<Value> values;
    values.reserve(expression.operands.size());
    for (const Expression& operand : expression.operands) {
      values.push_back(evaluate(operand));
      if (std::holds_alternative<Error>(values.back())) return values.back();
    }
    const Value& first = values.front();
    if (expression.kind == in_list) {
      return std::ranges::any_of(values | std::views::drop(1), [&](const Value& each) {
        return is_true(are_equal(first, each));
      });
    }
    if (expression.kind == in_map) return has_key(values.back(), first);
    if (expression.kind == has) return has_key(first, to_value(expression.value));
    if (expression.kind != member) return call(expression, values);
    const auto* map = std::get_if<Map>(&first);
    return map == nullptr ? Error() : look_up(*map, std::get<std::string>(expression.value));
  }

  // A domain that the device lacks reads as empty.
  Value look_up(const Map& map, const std::string& name) const {
    if (!map.domain) return Map{map.has_capacities, name};
    const std::string key = *map.domain + '/' + name;
    if (map.has_capacities) {
      for (const auto& [its_name, capacity] : device_.device->capacities) {
        if (qualify(device_.device->driver, its_name) == key) return Quantity{capacity.value};
      }
    } else if (const Attribute* attribute = device_.find(key)) {
      return to_value(*attribute);
    }
    return Error{fmt::format("the device has no {} {}",
                             map.has_capacities ? "capacity" : "attribute", quote(key))};
  }

  Value has_key(const Value& container, const Value& key) const {
    const auto* map = std::get_if<Map>(&container);
    const auto* name = std::get_if<std::string>(&key);
    if (map == nullptr || name == nullptr) return Error();
    if (map->domain) return !std::holds_alternative<Error>(look_up(*map, *name));
    const auto has_domain = [&](const auto& entries) {
      return std::ranges::any_of(entries, [&](const auto& entry) {
        return qualify(device_.device->driver, entry.first).starts_with(*name + '/');
      });
    };
    return map->has_capacities
               ? has_domain(device_.device->capacities)
               : has_domain(device_.device->attributes) || has_domain(device_.identifiers);
  }

  const PublishedDevice& device_;
  std::vector<Value> variables_;
};

}  // namespace

Selector::Selector(std::string_view text)
    : text_(text),
      expression_(std::make_shared<const Expression>(parse_expression(text))),
      reads_identifiers_(mentions_an_identifier(text)) {}

Match Selector::evaluate(const PublishedDevice& device) const {
  Value value = Evaluator(device).evaluate(*expression_);
  if (auto* error = std::get_if<Error>(&value)) return {.error = std::move(error->text)};
  if (!std::holds_alternative<bool>(value)) return {.error = "its result is not true or false"};
  return {is_true(value)};
}

}  // namespace weft::dra
