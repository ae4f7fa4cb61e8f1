include "Dialect/Tenon/BufferOps.td"
include "Dialect/Tenon/KernelOps.td"
include "Dialect/Tenon/RuntimeOps.td"
include "Dialect/Tenon/TensorOps.td"
