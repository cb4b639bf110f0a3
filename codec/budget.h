// PodDisruptionBudgets.
#pragma once

#include "base/json.h"
#include "placement/budgets.h"

namespace weft {

BudgetSpec decode_budget(Json budget);

}  // namespace weft
