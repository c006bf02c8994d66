import dask.config
import pytest
from distributed import LocalCluster


def local_cluster(**options):
    """On loopback alone. Even with no dashboard a scheduler serves HTTP, so that gets an address too."""
    return LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        threads_per_worker=1,
        silence_logs=50,
        **options,
    )


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    """Two worker processes. A worker that dies is started again."""
    settings = {
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
        "distributed.scheduler.active-memory-manager.start": False,
        "distributed.worker.profile.enabled": False,
    }
    with dask.config.set(settings), local_cluster(n_workers=2) as cluster, cluster.get_client() as client:
        yield client
