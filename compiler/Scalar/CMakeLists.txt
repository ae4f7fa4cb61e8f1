tenon_passes(Scalar)
