#pragma once

namespace tenon {

/// Registers `--tenon-<phase>` for each, and `--tenon-phases`.
void registerPhasePipelines();

} // namespace tenon
