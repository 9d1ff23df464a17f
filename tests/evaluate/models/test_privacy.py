"""A key goes only to its vendor, and no vendor is allowed to keep a test set."""

import pytest

from clipset.errors import SettingsError
from clipset.evaluate.models.catalogue import OPENROUTER, PROVIDERS, VENDORS
from clipset.evaluate.models.server import Server
from tests.standins.providers import ask
from tests.standins.server import Reply

SECRET = "sk-0123456789abcdef"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_another_server_gets_a_key_only_when_it_is_named(host, provider, monkeypatch):
    for name in (*(vendor.key_var for vendor in VENDORS), "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, SECRET)
    ask(host, provider)
    assert SECRET not in str(host.requests[-1].headers)
    ask(host, provider, api_key_var="OPENAI_API_KEY")
    assert SECRET in str(host.requests[-1].headers)


def test_a_vendor_gets_its_key_over_https_only(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    assert Server("m").key == SECRET
    with pytest.raises(SettingsError, match="over http"):
        Server("m", "http://api.openai.com/v1").check()


def test_a_401_names_the_flag(host):
    host.fail("POST", "", Reply({"error": "no key"}, 401))
    (outcome,) = ask(host, "openai")
    assert "--api-key-var" in outcome["error"]


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "gemini"])
def test_storage_is_off(host, provider):
    ask(host, provider)
    assert host.requests[-1].json()["store"] is False


def test_a_server_without_that_field_still_answers(host):
    host.fail("POST", "", Reply({"error": "Unknown name 'store'"}, 400))
    (outcome,) = ask(host, "openai")
    assert not outcome["error"] and not outcome["refused"]
    assert "store" not in host.requests[-1].json()


def test_openrouter_skips_providers_that_train(host, monkeypatch):
    monkeypatch.setattr(Server, "vendor", OPENROUTER)
    ask(host, "openai", request_fields={"provider": {"order": ["a"]}})
    assert host.requests[-1].json()["provider"] == {"data_collection": "deny", "order": ["a"]}
