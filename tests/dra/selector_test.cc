#include "dra/selector.h"

#include <gtest/gtest.h>

#include "tests/support/checks.h"
#include "tests/support/dra_builders.h"

namespace weft {
namespace {

// "true", "false", or the error. In the text, A and C stand for the attributes and the capacities.
std::string evaluate(std::string text) {
  MakeDevice device = MakeDevice::gpu(0, "NVIDIA H100 PCIe").under_root(0x17, 1);
  device.with("uuid", "GPU-é1").with("healthy", true).with("index", std::int64_t{3});
  device.with("driverVersion", dra::Version::parse("570.86.15").value());
  device.capacities["memory"] = {1000 * (80LL << 30)};
  text = replaced(replaced(text, "A.", "device.attributes['gpu.nvidia.com']."), "C.",
                  "device.capacity[\"gpu.nvidia.com\"].");
  const dra::Match match =
      dra::Selector(text).evaluate(dra::DeviceInterner().publish(device, "n1"));
  if (!match.error.empty()) return match.error;
  return match.is_met ? "true" : "false";
}

TEST(Selectors, AreEvaluatedAsInCel) {
  const std::string missing = "the device has no attribute \"gpu.nvidia.com/none\"";
  const std::string mistyped = "it applies an operator or a function to the wrong type";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"device.driver == 'gpu.nvidia.com' && A.type == \"gpu\"", "true"},
      {"A.healthy && !device.allowMultipleAllocations  // a comment\n", "true"},
      {"device.attributes['resource.kubernetes.io']['numaNode'] != 1", "false"},
      {"A.index >= 3 && A.index < 4 && A.index > -1 && !(A.index <= 2)", "true"},
      {"false && true || true", "true"},
      {"A.type in ['mig', 'gpu',] && !(A.index in [])", "true"},
      {"has(A.uuid) && !has(A.none) && has(C.memory)", "true"},
      {"has(device.attributes['other.io'].type)", "false"},
      {"'resource.kubernetes.io' in device.attributes && !('other.io' in device.attributes)",
       "true"},
      {"'type' in device.attributes['gpu.nvidia.com']", "true"},
      {"A.productName.lowerAscii().matches(r'h\\d+ pcie$')", "true"},
      {"A.productName.startsWith('NV') && A.productName.endsWith('Ie')", "true"},
      {"A.productName.upperAscii().contains('PCIe')", "false"},
      {"A.uuid.substring(5) == '1' && int(A.productName.substring(8, 11)) == 100", "true"},
      {"C.memory.isGreaterThan(quantity('40Gi')) && C.memory.isLessThan(quantity('86G'))", "true"},
      {"C.memory.compareTo(quantity('81920Mi')) == 0 && C.memory == quantity('80Gi')", "true"},
      {"A.driverVersion.isGreaterThan(semver('570.9.0')) && A.driverVersion.major() == 570",
       "true"},
      {"semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10'))", "true"},
      {"semver('1.0.0-rc.1').compareTo(semver('1.0.0+build')) < 0", "true"},
      {"cel.bind(a, A.index, cel.bind(b, 4, a < b ? A.healthy : false))", "true"},
      {"A.index == '3'", "false"},
      {"A.none == 1", missing},
      {"!(A.none == 1)", missing},
      {"A.none != 1", missing},
      {"A.none == 1 || true", "true"},
      {"A.none == 1 && false", "false"},
      {"true && A.none == 1", missing},
      {"A.type > 3", mistyped},
      {"A.driverVersion == '570.86.15'", mistyped},
      {"A.type.substring(9) == ''", "an index is out of range"},
      {"A.type", "its result is not true or false"},
  };
  for (const auto& [text, result] : cases) EXPECT_EQ(evaluate(text), result) << text;
}

TEST(Selectors, RefuseWhatIsOutsideTheSubset) {
  std::string chain = "device";
  for (int i = 0; i < 100; ++i) chain += ".driver";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "does not evaluate this, at character 1"},
      {"device.attributes.exists(d, true)", "the function exists()"},
      {"1 + 1 == 2", "at character 3: \"+ 1 == 2\""},
      {"device.attributes[device.driver].type == 'gpu'", "anything but a string literal"},
      {"device.attributes['a'].?b.orValue(true)", "does not evaluate this"},
      {"1.5 > 1", "not a decimal integer"},
      {"'\\x41' == 'A'", "this escape sequence"},
      {"'a'.matches('(')", "this regular expression"},
      {"'a'.contains()", "contains() with 0 arguments"},
      {"semver('1.2') == semver('1.2.0')", "the version \"1.2\""},
      {"true inside", "at character 6"},
      {std::string(100, '!') + "true", "nests more than 64 deep"},
      {chain, "nests more than 64 deep"},
      {std::string(4093, ' ') + "true", "it has 4097 bytes, and weft's limit is 4096"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(mentions(refusal_of([text = text] { dra::Selector{text}; }), message));
  }
}

}  // namespace
}  // namespace weft
