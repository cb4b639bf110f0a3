#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Amounts, PartsOfAGpuAddUpExactly) {
  for (const int parts : {2, 3, 4, 7, 10, 13, 16, 48, 100, 1000}) {
    EXPECT_EQ(parts_of_gpu(1, parts) * parts, kWholeGpu) << parts;
  }
  EXPECT_LE(parts_of_gpu(1, 17) * 17, kWholeGpu);
}

TEST(Amounts, AModelIsAWholeWord) {
  EXPECT_TRUE(is_model("NVIDIA-H100-80GB-HBM3", "h100"));
  EXPECT_TRUE(is_model("NVIDIA H100 80GB HBM3", "H100-80GB"));
  EXPECT_TRUE(is_model("NVIDIA-L4", "L4"));
  EXPECT_FALSE(is_model("NVIDIA-L40S", "L4"));
  EXPECT_FALSE(is_model("NVIDIA-GH200", "H200"));
}

TEST(QueueTree, FindsAPodsQueue) {
  const QueueTree tree(
      {MakeQueue("ml").open_to("ml-*"), MakeQueue("a").under("ml"), MakeQueue("b").under("ml"),
       MakeQueue("vision").under("ml").open_to("ml-vision*"),
       MakeQueue("demo").open_to("ml-vision-demo"), MakeQueue("web").open_to("web"),
       MakeQueue("only").under("web"), MakeQueue("open")});
  struct Case {
    std::string ns;
    QueueRequest wish;
    std::string outcome;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"ml-nlp", {}, "ml/"},
           {"ml-vision-2", {}, "vision"},
           {"ml-vision-demo", {}, "demo"},
           {"web", {}, "only"},
           {"other", {}, "default"},
           {"other", {"open"}, "open"},
           {"ml-nlp", {"b"}, "b"},
           {"ml-nlp", {"default"}, "ml/"},
           {"ml-nlp", {"volcano's", true}, "ml/"},
           {"other", {"b"}, R"(queue "b" is closed to namespace "other")"},
           {"other", {"b", true}, R"(queue "b" is closed to namespace "other")"},
           {"other", {"opne"}, R"(there is no queue "opne"; did you mean "open"?)"}}) {
    std::string found;
    const std::string refusal =
        refusal_of([&] { found = tree[tree.resolve(each.ns, each.wish)].key; });
    EXPECT_EQ(found.empty() ? refusal : found, each.outcome) << each.ns << ' ' << each.wish.name;
  }
}

TEST(QueueTree, AParentKeepsWhatItsChildrenWereNotPromised) {
  const QueueTree tree({MakeQueue("top").promised(8), MakeQueue("a").under("top").promised(6),
                        MakeQueue("group"), MakeQueue("b").under("group").promised(2),
                        MakeQueue("c").under("group").promised(3, "gpu/H100")});
  EXPECT_EQ(tree[*tree.find("top")].guarantee[kGpu], 2 * kWholeGpu);
  EXPECT_EQ(tree[tree[*tree.find("b")].parent].guarantee[kGpu], 5 * kWholeGpu);
}

}  // namespace
}  // namespace weft
