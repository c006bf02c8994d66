"""Why a row has its score. Nothing is recorded while a query runs: derivations are found again on demand."""
