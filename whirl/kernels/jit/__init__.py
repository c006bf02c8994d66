"""How kernels are declared, compiled by Numba, and kept between processes."""
