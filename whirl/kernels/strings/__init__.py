"""Kernels that read texts byte by byte."""
