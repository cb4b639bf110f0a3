// A command's output as it reaches us through terminals, chats and issue trackers, cut into words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct PastedWord {
  std::string text;
  std::size_t column = 0;  // On screen, with tab stops every 8.
  int tabs_before = 0;
};

struct PastedLine {
  int number = 0;
  std::vector<PastedWord> words;  // Never empty.
};

// Drops terminal colours, blank lines, and the bars and rules of a Markdown table.
std::vector<PastedLine> read_pasted_lines(std::string_view text);

}  // namespace weft
