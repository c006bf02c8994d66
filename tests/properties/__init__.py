"""Generated programs and tables, on which the engine must agree with the oracle.

The examples are the same on every run. WHIRL_EXAMPLES=20 runs twenty times as many, under every tuning.
"""
