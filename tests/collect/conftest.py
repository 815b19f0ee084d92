import pytest
from fake_cluster import FakeCluster


@pytest.fixture
def fake(tmp_path):
    return FakeCluster(tmp_path)
