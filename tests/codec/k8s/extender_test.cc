#include "codec/k8s/extender.h"

#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(ExtenderCodec, AnswersInTheFormThatWasAsked) {
  const JsonDocument by_name(R"({"Pod":{"metadata":{}},"Nodes":null,"NodeNames":["a","b\""]})");
  const ExtenderArgs names = decode_extender_args(by_name.root(), "weft");
  EXPECT_EQ(encode_pass_one(names, "b\""),
            R"({"NodeNames":["b\""],"FailedAndUnresolvableNodes":{},"Error":""})");
  EXPECT_EQ(
      encode_pass_none(names, "no"),
      R"({"NodeNames":[],"FailedAndUnresolvableNodes":{"a":"weft: no","b\"":"weft: no"},"Error":""})");
  EXPECT_EQ(encode_scores(names, std::vector{10, 0}),
            R"([{"Host":"a","Score":10},{"Host":"b\"","Score":0}])");

  const JsonDocument whole(
      R"({"Pod":{"metadata":{}},"NodeNames":null,"Nodes":{"items":[{"metadata":{"name":"a"},"x":1}]}})");
  EXPECT_TRUE(mentions(encode_pass_all(decode_extender_args(whole.root(), "weft")),
                       R"("Nodes":{"items":[{"metadata":{"name":"a"},"x":1}]})"));
}

TEST(ExtenderCodec, VetoesPreemptionForItsOwnPodsOnly) {
  for (
      const std::string victims :
      {R"("NodeNameToVictims":{"n1":{"Pods":[{"metadata":{"uid":"u"}}],"NumPDBViolations":1},"n2":null})",
       R"("NodeNameToMetaVictims":{"n1":{"Pods":[{"UID":"u"}],"NumPDBViolations":1},"n2":{"Pods":[]}})"}) {
    const JsonDocument call(R"({"Pod":{"spec":{"schedulerName":"theirs"}},)" + victims + '}');
    EXPECT_EQ(answer_preemption(call.root(), "weft"),
              R"({"NodeNameToMetaVictims":{"n1":{"NumPDBViolations":1,"Pods":[{"UID":"u"}]}}})");
    EXPECT_EQ(answer_preemption(call.root(), "theirs"), R"({"NodeNameToMetaVictims":{}})");
  }
}

}  // namespace
}  // namespace weft
