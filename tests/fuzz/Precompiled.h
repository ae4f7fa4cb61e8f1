#pragma once

#include "Precompiled/Upstream.h"
