#include "tenon/KernelReport.h"

#include <algorithm>

bool tenon::KernelReport::isSlow() const { return std::ranges::any_of(reasons, &Reason::isSlow); }
