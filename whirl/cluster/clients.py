"""Connects to a scheduler, or adopts a caller's client. Dask is imported only then."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from whirl.errors import WhirlError, quoted
from whirl.similarity.protocols import Backend
from whirl.support import runtime

_FORM = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"


def backend_for(client: object) -> Backend | None:
    """With no client, that of the active runtime: so a command's databases all use its `--scheduler`."""
    if client is None:
        active: Backend | None = runtime.current().backend
        return active
    _require_dask()
    from distributed import Client

    from whirl.cluster.faults import require_same_version
    from whirl.cluster.spreading import Cluster

    if not isinstance(client, Client):
        hint = "pass `distributed.Client(address)` or `cluster.get_client()`"
        raise WhirlError(f"`client` is a Dask client, not a {type(client).__name__}", hint=hint)
    if client.asynchronous:
        raise WhirlError("`client` cannot be an asynchronous Dask client")
    require_same_version(client)
    return Cluster(client)


@contextmanager
def using(client: object) -> Iterator[None]:
    """Databases that are made within the block, on this thread, search on the client's cluster."""
    with runtime.Runtime(backend=backend_for(client)).active():
        yield


def connect(address: str) -> Any:
    """A client of a cluster that has a worker. The caller closes it."""
    _require_dask()
    from distributed import Client
    from distributed.comm import get_address_host_port

    from whirl.cluster.spreading import connect_timeout

    try:
        host, port = get_address_host_port(address)
    except (ValueError, TypeError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 2**16:
        raise WhirlError(f"{quoted(address)} is not a scheduler's address", hint=_FORM)
    seconds = connect_timeout()
    try:
        client = Client(address, timeout=seconds, set_as_default=False, name="whirl")
    except OSError as error:
        raise WhirlError(f"no Dask scheduler answered at {quoted(address)}", hint=_FORM) from error
    except (TypeError, RuntimeError, ValueError, ImportError) as error:
        hint = "a tls:// address needs Dask's settings `distributed.comm.tls`" if "tls" in address else None
        raise WhirlError(f"cannot connect to {quoted(address)}: {error}", hint=hint) from error
    try:
        client.wait_for_workers(1, timeout=seconds)
    except OSError:
        client.close()
        raise WhirlError(
            f"the scheduler at {quoted(address)} has no workers", hint=f"start one: dask worker {address}"
        ) from None
    return client


def _require_dask() -> None:
    if find_spec("distributed") is None:
        raise WhirlError("a cluster needs Dask, which is not installed", hint="install whirl-lang[cluster]")
