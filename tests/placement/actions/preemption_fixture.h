// The fixture that the tests of preemption share.
#pragma once

#include <gtest/gtest.h>

#include "tests/support/busy_world.h"

namespace weft {

struct Preempting : testing::Test, BusyWorld {
  static MakePod urgent(int gpus) { return MakePod("urgent", gpus).with_priority(9); }

  static PdbSpec budget(int allowed) {
    return {"b", "default", "b", {{{"guarded", Requirement::Operator::exists}}}, allowed};
  }
};

}  // namespace weft
