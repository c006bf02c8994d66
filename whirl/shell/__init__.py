"""The command line. Nothing here imports Arrow, NumPy, Numba or Rich until a command needs it."""
