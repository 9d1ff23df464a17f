import pytest

from clipset.evaluate.models.catalogue import VENDORS
from tests.standins.providers import Providers


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for vendor in VENDORS:
        monkeypatch.delenv(vendor.key_var, raising=False)


@pytest.fixture
def host():
    with Providers() as server:
        yield server
