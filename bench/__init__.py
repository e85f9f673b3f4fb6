"""Benchmarks on throwaway servers: ./dev bench."""
