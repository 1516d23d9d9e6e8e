import pytest
from dap_kit import Client


@pytest.fixture
def editor(tmp_path):
    client = Client(tmp_path)
    yield client
    killed = client.process.poll() is not None and client.process.returncode < 0
    assert client.close() == 0 or killed
