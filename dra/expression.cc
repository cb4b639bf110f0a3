#include "dra/expression.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.h"
#include "base/quantity.h"
#include "base/text.h"

namespace weft::dra {
namespace {

using Kind = Expression::Kind;

struct Method {
  std::string_view name;
  Kind kind;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = least_arguments;
};

constexpr auto kMethods = std::to_array<Method>({
    {"lowerAscii", Kind::lower_ascii},
    {"upperAscii", Kind::upper_ascii},
    {"matches", Kind::matches, 1},
    {"startsWith", Kind::starts_with, 1},
    {"endsWith", Kind::ends_with, 1},
    {"contains", Kind::contains, 1},
    {"substring", Kind::substring, 1, 2},
    {"isGreaterThan", Kind::is_greater_than, 1},
    {"isLessThan", Kind::is_less_than, 1},
    {"compareTo", Kind::compare_to, 1},
    {"major", Kind::major},
    {"minor", Kind::minor},
    {"patch", Kind::patch},
});

// An operator comes before any that is a prefix of it.
constexpr auto kRelations = std::to_array<std::pair<std::string_view, Kind>>({
    {"==", Kind::equal},
    {"!=", Kind::unequal},
    {"<=", Kind::less_or_equal},
    {">=", Kind::greater_or_equal},
    {"<", Kind::less},
    {">", Kind::greater},
    {"in", Kind::in_map},
});

constexpr auto kDeviceFields = std::to_array<std::pair<std::string_view, Kind>>({
    {"driver", Kind::driver},
    {"attributes", Kind::attributes},
    {"capacity", Kind::capacities},
    {"allowMultipleAllocations", Kind::is_shareable},
});

constexpr std::int64_t kMaxPatternMemory = 1 << 20;

bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

Expression apply_to(Kind kind, Expression operand, Attribute value = false) {
  Expression result{kind, std::move(value)};
  result.operands.push_back(std::move(operand));
  return result;
}

// A recursive descent, with one method for each level of CEL's precedence.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression parse_whole() {
    Expression whole = parse_conditional(0);
    if (!rest().empty()) refuse("this");
    return whole;
  }

 private:
  Expression parse_conditional(int depth) {
    Expression condition = parse_chain(Kind::any, deeper(depth));
    if (!accept("?")) return condition;
    Expression result = apply_to(Kind::conditional, std::move(condition));
    result.operands.push_back(parse_chain(Kind::any, depth + 1));
    expect(":");
    result.operands.push_back(parse_conditional(depth + 1));
    return result;
  }

  Expression parse_chain(Kind kind, int depth) {
    Expression chain{kind};
    do {
      chain.operands.push_back(kind == Kind::any ? parse_chain(Kind::all, depth)
                                                 : parse_relation(depth));
    } while (accept(kind == Kind::any ? "||" : "&&"));
    if (chain.operands.size() == 1) return std::move(chain.operands.front());
    return chain;
  }

  Expression parse_relation(int depth) {
    Expression left = parse_unary(depth);
    while (true) {
      const auto* relation =
          std::ranges::find_if(kRelations, [this](const auto& each) { return accept(each.first); });
      if (relation == kRelations.end()) return left;
      depth = deeper(depth);
      left = apply_to(relation->second, std::move(left));
      if (left.kind == Kind::in_map && accept("[")) {
        left.kind = Kind::in_list;
        parse_operands(left, "]", depth);
      } else {
        left.operands.push_back(parse_unary(depth));
      }
    }
  }

  Expression parse_unary(int depth) {
    if (accept("!")) return apply_to(Kind::negation, parse_unary(deeper(depth)));
    Expression result = parse_primary(depth);
    for (;; depth = deeper(depth)) {
      if (accept("[")) {
        result = apply_to(Kind::member, std::move(result), read_string());
        expect("]");
      } else if (accept(".")) {
        result = parse_member(std::move(result), depth);
      } else {
        return result;
      }
    }
  }

  Expression parse_member(Expression receiver, int depth) {
    const std::string_view name = read_name();
    if (!accept("(")) return apply_to(Kind::member, std::move(receiver), std::string(name));
    const auto* method = std::ranges::find(kMethods, name, &Method::name);
    if (method == kMethods.end()) refuse(fmt::format("the function {}()", clip(name, 40)));
    Expression call = apply_to(method->kind, std::move(receiver));
    if (method->kind == Kind::matches) {
      call.pattern = read_pattern();
      expect(")");
      return call;
    }
    parse_operands(call, ")", depth);
    const std::size_t arguments = call.operands.size() - 1;
    if (arguments < method->least_arguments || arguments > method->most_arguments) {
      refuse(fmt::format("{}() with {} arguments", name, arguments));
    }
    return call;
  }

  Expression parse_primary(int depth) {
    if (accept("(")) return parse_until_bracket(depth);
    if (is_at_string()) return {Kind::literal, read_string()};
    if (rest().find_first_of("-0123456789") == 0) return {Kind::literal, read_integer()};
    const std::string_view name = read_name();
    if (name == "true" || name == "false") return {Kind::literal, name == "true"};
    if (accept("(")) return parse_function(name, depth);
    if (const auto bound = std::find(variables_.rbegin(), variables_.rend(), name);
        bound != variables_.rend()) {
      return {Kind::variable, std::int64_t{variables_.rend() - bound - 1}};
    }
    if (name != "device" && name != "cel") refuse("the name " + quote(name));
    expect(".");
    if (name == "cel") return parse_bind(depth);
    const auto* field = std::ranges::find_if(
        kDeviceFields, [this](const auto& each) { return accept(each.first); });
    if (field == kDeviceFields.end()) refuse("this field of a device");
    return {field->second};
  }

  Expression parse_function(std::string_view name, int depth) {
    if (name == "int") return apply_to(Kind::to_integer, parse_until_bracket(depth));
    if (name == "has") {
      Expression test = parse_until_bracket(depth);
      const bool is_of_a_domain = test.kind == Kind::member &&
                                  test.operands.front().kind != Kind::attributes &&
                                  test.operands.front().kind != Kind::capacities;
      if (!is_of_a_domain) refuse("has() of anything but an attribute or a capacity");
      test.kind = Kind::has;
      return test;
    }
    if (name != "quantity" && name != "semver") {
      refuse(fmt::format("the function {}()", clip(name, 40)));
    }
    const std::string argument = read_string();
    expect(")");
    if (name == "quantity") return {Kind::quantity, parse_milli_quantity(argument)};
    std::optional<Version> version = Version::parse(argument);
    if (!version) refuse("the version " + quote(argument));
    return {Kind::literal, *std::move(version)};
  }

  Expression parse_bind(int depth) {
    expect("bind");
    expect("(");
    const std::string_view name = read_name();
    expect(",");
    Expression bind = apply_to(Kind::bind, parse_conditional(depth));
    expect(",");
    variables_.push_back(name);
    bind.operands.push_back(parse_until_bracket(depth));
    variables_.pop_back();
    return bind;
  }

  Expression parse_until_bracket(int depth) {
    Expression inner = parse_conditional(depth);
    expect(")");
    return inner;
  }

  void parse_operands(Expression& into, std::string_view end, int depth) {
    while (!accept(end)) {
      into.operands.push_back(parse_conditional(depth));
      if (!rest().starts_with(end)) expect(",");
    }
  }

  std::string_view read_word() {
    const std::string_view text = rest();
    const auto size =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
    at_ += size;
    return text.substr(0, size);
  }

  std::string_view read_name() {
    const std::string_view name = read_word();
    if (name.empty()) refuse("this");
    return name;
  }

  std::int64_t read_integer() {
    const std::string sign = accept("-") ? "-" : "";
    const std::optional<std::int64_t> number = parse_integer(sign + std::string(read_word()));
    if (!number || rest().starts_with('.')) refuse("a number that is not a decimal integer");
    return *number;
  }

  bool is_at_string() {
    const std::string_view text = rest();
    return text.substr(text.starts_with('r') ? 1 : 0).find_first_of("'\"") == 0;
  }

  std::string read_string() {
    if (!is_at_string()) refuse("anything but a string literal");
    const bool is_raw = text_[at_] == 'r';
    at_ += is_raw ? 1 : 0;
    const char delimiter = text_[at_++];
    std::string value;
    for (; at_ < text_.size() && text_[at_] != delimiter; ++at_) {
      if (text_[at_] == '\\' && !is_raw) {
        ++at_;
        if (text_.substr(at_).find_first_of("\\'\"") != 0) refuse("this escape sequence");
      }
      value += text_[at_];
    }
    if (at_ == text_.size()) refuse("a string that does not end");
    ++at_;
    return value;
  }

  std::shared_ptr<const re2::RE2> read_pattern() {
    re2::RE2::Options options(re2::RE2::Quiet);
    options.set_max_mem(kMaxPatternMemory);
    auto pattern = std::make_shared<const re2::RE2>(read_string(), options);
    if (!pattern->ok()) refuse("this regular expression");
    return pattern;
  }

  // Skips spaces and comments.
  std::string_view rest() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n\f", at_), text_.size());
      if (!text_.substr(at_).starts_with("//")) return text_.substr(at_);
      at_ = text_.find('\n', at_);
    }
  }

  bool accept(std::string_view token) {
    const std::string_view text = rest();
    if (!text.starts_with(token)) return false;
    const bool splits_a_word = is_word_character(token.back()) && text.size() > token.size() &&
                               is_word_character(text[token.size()]);
    if (!splits_a_word) at_ += token.size();
    return !splits_a_word;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse("this");
  }

  static int deeper(int depth) {
    if (depth >= kMaxSelectorDepth) {
      throw BadInput("it nests more than {} deep, which is weft's limit", kMaxSelectorDepth);
    }
    return depth + 1;
  }

  [[noreturn]] void refuse(std::string_view what) const {
    const std::string_view next = text_.substr(at_);
    throw BadInput("weft does not evaluate {}, at character {}{}", what, at_ + 1,
                   what == "this" ? ": " + quote(clip(next, 20)) : "");
  }

  const std::string_view text_;
  std::size_t at_ = 0;
  std::vector<std::string_view> variables_;  // Of the enclosing binds, from the outermost.
};

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) {
    throw BadInput("it has {} bytes, and weft's limit is {}", text.size(), kMaxSelectorBytes);
  }
  return Parser(text).parse_whole();
}

}  // namespace weft::dra
