import pytest

from analyzer.kinds import MACHINES
from analyzer.schema.objects import CLUSTERS
from analyzer.signals.infrastructure import infrastructure_name
from analyzer.tables import Tables


@pytest.mark.parametrize(
    ("stated", "machines", "expected"),
    [
        ("shop", ["gnu-x7k2p-master-0"], "shop"),
        (None, ["gnu-x7k2p-master-0", "gnu-x7k2p-worker-a-b7k2m", "gpu-1"], "gnu-x7k2p"),
        (None, ["gnu-x7k2p-master-0", "yak-9zzbq-master-0"], None),
        (None, ["gpu-large-worker-0"], None),
    ],
)
def test_the_name_is_stated_or_shared_by_the_machines(stated, machines, expected):
    frames = {
        CLUSTERS: CLUSTERS.frame([{"infrastructure": stated}]),
        MACHINES: MACHINES.frame({"name": name} for name in machines),
    }
    assert infrastructure_name(Tables(frames, {})) == expected
