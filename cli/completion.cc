#include "cli/completion.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/text.h"

namespace weft::cli {
namespace {

constexpr std::string_view kBash = R"sh(_weft() {
  local answer
  mapfile -t answer < <(weft __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
  [[ ${answer[-1]} == :0 ]] && compopt -o default 2>/dev/null
  COMPREPLY=("${answer[@]:0:${#answer[@]}-1}")
}
complete -F _weft weft
)sh";

constexpr std::string_view kZsh = R"sh(#compdef weft
_weft() {
  local -a answer=("${(@f)$(weft __complete "${(@)words[2,CURRENT]}")}")
  if [[ $answer[-1] == :0 ]]; then _files; else compadd -- "${(@)answer[1,-2]}"; fi
}
if [[ $funcstack[1] == _weft ]]; then _weft "$@"; else compdef _weft weft; fi
)sh";

constexpr std::string_view kFish = R"sh(function __weft_complete
    set -l word (commandline -ct)
    set -l answer (weft __complete (commandline -opc)[2..] "$word")
    if test "$answer[-1]" = :0
        __fish_complete_path "$word"
    else
        string match -v :4 -- $answer
    end
end
complete -c weft -f -a '(__weft_complete)'
)sh";

struct Candidates {
  std::vector<std::string> words;
  bool or_a_file = false;
};

Candidates find_candidates(const Subcommand& command, std::string_view previous,
                           std::string_view word) {
  Candidates flags{{"--help"}};
  Candidates positional;
  for (const Option& option : command.options) {
    const Candidates values{option.choices, option.placeholder == "FILE" ||
                                                option.placeholder == "DIR" ||
                                                option.names == "FILE"};
    if (!option.names.starts_with('-')) positional = values;
    for (const std::string_view name : split(option.names, ',')) {
      if (name == previous && !std::holds_alternative<bool*>(option.value)) return values;
      if (name.starts_with("--")) flags.words.emplace_back(name);
    }
  }
  return word.starts_with('-') ? flags : positional;
}

}  // namespace

std::string complete(std::span<const Subcommand> commands, std::span<const std::string> words) {
  const std::string word = words.empty() ? "" : words.back();
  Candidates candidates;
  for (const Subcommand& command : commands) {
    if (words.size() <= 1) {
      candidates.words.push_back(command.name);
    } else if (command.name == words.front()) {
      candidates = find_candidates(command, words[words.size() - 2], word);
    }
  }
  std::string out;
  for (const std::string& each : candidates.words) out += each.starts_with(word) ? each + '\n' : "";
  return out + (candidates.or_a_file ? ":0\n" : ":4\n");
}

Subcommand completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {
      .name = "completion",
      .summary = "Print the completion script for a shell",
      .examples = "  source <(weft completion bash)",
      .options = {{"SHELL",
                   shell.get(),
                   "The shell to print the script for",
                   "",
                   {"bash", "zsh", "fish"},
                   true}},
      .run =
          [shell] {
            print(std::map<std::string, std::string_view>{
                {"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}}
                      .at(*shell));
            return Exit::done;
          },
  };
}

}  // namespace weft::cli
