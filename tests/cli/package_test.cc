#include "base/files.h"
#include "base/process.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

TEST(Package, HoldsTheProgramItsPluginAndCompletion) {
  const TempDirectory folder;
  const auto shell = [&](const std::string& line) {
    const CommandResult result =
        run_command({{"bash", "-ec", "cd \"$FOLDER\"; PATH=$FOLDER/root/usr/bin:$PATH; " + line},
                     {{"FOLDER", folder / "."}, {"BUILD", build_directory()}}},
                    5min);
    EXPECT_EQ(result.status, 0) << line << ": " << result.output << result.errors;
    return result.output;
  };
  shell(R"(cpack --config "$BUILD/CPackConfig.cmake" -B .; dpkg-deb --extract weft_*.deb root)");

  EXPECT_EQ(shell(R"(cd root; find . ! -type d -printf '%P %m\n' | LC_ALL=C sort)"),
            "usr/bin/kubectl-weft 777\n"
            "usr/bin/kubectl_complete-weft 755\n"
            "usr/bin/weft 755\n"
            "usr/share/bash-completion/completions/weft 644\n"
            "usr/share/doc/weft/copyright 644\n"
            "usr/share/fish/vendor_completions.d/weft.fish 644\n"
            "usr/share/zsh/vendor-completions/_weft 644\n");
  const std::string depends = shell("dpkg-deb --field weft_*.deb Depends");
  for (const std::string library : {"libc6", "libcurl4", "libgrpc++", "libcpp-httplib"}) {
    EXPECT_TRUE(mentions(depends, library));
  }
  EXPECT_EQ(shell("kubectl-weft --version"), "weft " + shell("dpkg-deb -f weft_*.deb Version"));
  EXPECT_EQ(shell("kubectl_complete-weft expl"), "explain\n:4\n");
  EXPECT_TRUE(mentions(
      shell("source root/usr/share/bash-completion/completions/weft; complete -p weft"), "-F"));
}

}  // namespace
}  // namespace weft
