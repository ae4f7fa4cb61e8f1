include "Dialect/Tenon/KernelOps.td"
include "Dialect/Tenon/RuntimeOps.td"
