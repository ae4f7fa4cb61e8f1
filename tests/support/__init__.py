"""What several tests share: programs, runners, and the sources of native kernels."""
