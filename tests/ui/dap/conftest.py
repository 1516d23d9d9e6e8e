import pytest
from dap_kit import Client


@pytest.fixture
def editor(tmp_path):
    client = Client(tmp_path)
    yield client
    assert client.close() == client.expected_exit
