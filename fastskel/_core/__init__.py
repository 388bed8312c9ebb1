"""JIT policy, threads, vector primitives, input checks, the estimator base and model files."""
