"""All compiled code. Kernels take only arrays and scalars, check no bounds, and allocate nothing."""
