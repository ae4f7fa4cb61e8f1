"""Seeded random StableHLO programs with their right results. CONTRIBUTING.md has the method."""
