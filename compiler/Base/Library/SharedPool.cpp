#include "Base/Library/SharedPool.h"

#include "runtime/pool.h"

const tenon_executor *tenon::getSharedPool() { return &tenon_pool; }
