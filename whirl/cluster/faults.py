"""Puts a cluster's failures in words."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from distributed import Client, KilledWorker

from whirl.errors import WhirlError

_TRY_AGAIN = "see that the scheduler runs, and try again"
_SAME_VERSIONS = (
    "install the same versions of WHIRL, Dask and Python here, on the scheduler and on the workers"
)


@contextmanager
def explained(client: Client) -> Iterator[None]:
    if client.status != "running":
        raise WhirlError("the Dask client is closed, or its scheduler was lost", hint=_TRY_AGAIN)
    try:
        yield
    except (KilledWorker, MemoryError) as error:
        hint = "workers may lack memory: give them more, or lower Dask's setting `whirl.shard-size`"
        raise WhirlError("a task failed on the cluster's workers", hint=hint) from error
    except Exception as error:
        # A client that has lost its scheduler fails in many ways.
        if isinstance(error, CancelledError | OSError) or client.status != "running":
            raise WhirlError(
                "the Dask scheduler was lost, or it cancelled the work", hint=_TRY_AGAIN
            ) from error
        raise


def require_same_version(client: Client) -> None:
    """A task that a worker cannot import would bring it down, so ask first."""

    # Nested, so that it is sent as code and not by its name in this package.
    def version() -> str | None:
        try:
            return str(__import__("whirl").__version__)
        except ImportError:
            return None

    with explained(client):
        versions = {"the scheduler": client.run_on_scheduler(version)}
        versions |= {
            f"the worker {at}": found for at, found in client.run(version, on_error="ignore").items()
        }
    for holder, found in versions.items():
        if found != version():
            raise WhirlError(
                f"this is WHIRL {version()}, but {holder} has {found or 'none'}", hint=_SAME_VERSIONS
            )
