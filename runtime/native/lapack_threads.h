#pragma once

#include "process.h"

void tenon_enter_lapack(tenon_lapack_run *run);
void tenon_leave_lapack(tenon_lapack_run *run);
