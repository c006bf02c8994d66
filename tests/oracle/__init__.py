"""A brute-force evaluator of the whole language, against which the engine is checked.

It shares only the parser and the tokeniser with the product, and tries every combination of rows. It expects
a valid program: which programs are refused is pinned by the text cases.
"""
