#include "codec/yaml/limits.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "base/errors.h"

namespace weft {

class YamlAllowance::Meter : public YAML::EventHandler {
 public:
  explicit Meter(YamlAllowance& spent) : spent_(spent) {}

  // At a comma outside any list, yaml-cpp yields empty documents for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "a stray `,` or `?`");
    if (++spent_.documents_ > kMaxDocuments) {
      throw BadInput("line {}: the limit is {} documents", mark.line + 1, kMaxDocuments);
    }
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    OnScalar(mark, "", anchor, "");
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    const Size size{.values = 1, .text_bytes = text.size()};
    add(mark, size);
    anchors_[anchor] = size;
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto size = anchors_.find(anchor);
    if (size == anchors_.end()) throw BadInput("line {}: an alias contains itself", mark.line + 1);
    add(mark, size->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    const Open collection{anchor, spent_};
    add(mark, {.values = 1, .depth = 1});
    open_.push_back(collection);
  }
  void OnSequenceEnd() override {
    const auto [anchor, before, depth] = open_.back();
    open_.pop_back();
    anchors_[anchor] = {spent_.values_ - before.values_, spent_.text_bytes_ - before.text_bytes_,
                        depth};
    deepen(depth);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnMapEnd() override { OnSequenceEnd(); }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t text_bytes = 0;
    std::size_t depth = 0;
  };
  struct Open {
    YAML::anchor_t anchor;
    YamlAllowance before;
    std::size_t depth = 1;
  };

  void add(const YAML::Mark& mark, const Size& size) {
    spent_.values_ += size.values;
    spent_.text_bytes_ += size.text_bytes;
    if (spent_.values_ > kMaxValues || spent_.text_bytes_ > kMaxTextBytes) {
      throw BadInput(
          "line {}: with any aliases written out, the YAML is over the limit of {} values or {} "
          "MiB of text",
          mark.line + 1, kMaxValues, kMaxTextBytes >> 20);
    }
    if (open_.size() + size.depth > kMaxDepth) {
      throw BadInput("line {}: nested deeper than the limit of {}", mark.line + 1, kMaxDepth);
    }
    deepen(size.depth);
  }

  void deepen(std::size_t of_child) {
    if (!open_.empty()) open_.back().depth = std::max(open_.back().depth, of_child + 1);
  }

  YamlAllowance& spent_;
  int document_start_ = -1;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Size> anchors_;  // The size of each anchored value that has ended.
};

void YamlAllowance::spend_on(const std::string& text) {
  // yaml-cpp keeps the tokens of a whole `[...]` in memory before it reports the first.
  const auto marks =
      std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; });
  if (std::cmp_greater(marks, kMaxValues)) {
    throw BadInput("the YAML is over the limit of {} values", kMaxValues);
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Meter meter(*this);
  while (parser.HandleNextDocument(meter)) {
  }
}

}  // namespace weft
