"""Workloads that time bellfit beside its peers. scripts/benchmark runs them."""
