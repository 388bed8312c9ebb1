"""One module a subject; each registers its rows with `bench.harness.case`."""
