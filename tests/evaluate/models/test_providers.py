"""Each provider through its real SDK, against a stand-in on loopback."""

import base64
import io
import sys
import time

import pytest
from PIL import Image

from clipset.errors import SettingsError
from clipset.evaluate.models.api import ErrorReply
from clipset.evaluate.models.catalogue import PROVIDERS, VENDORS
from clipset.evaluate.models.client import VIDEO_ADVICE, check_media
from clipset.evaluate.models.server import Server, parse_fields
from clipset.evaluate.runner import Tally, ask_all
from tests.standins.providers import Asked, Providers, ask
from tests.standins.server import Reply
from tests.videos import write_video

every_provider = pytest.mark.parametrize("provider", sorted(PROVIDERS.keys() - {"transformers"}))
VIDEO = ("video/mp4", b"\0\0\0\x18ftyp\xff\xfe\xfd")


def picture(width=8):
    Image.new("L", (width, 1)).save(data := io.BytesIO(), "PNG")
    return ("image/png", data.getvalue())


@every_provider
def test_a_picture_goes_out_and_the_answer_comes_back(host, provider):
    settings = {"temperature": 0.5, "max_tokens": 77, "input_price": 2, "output_price": 100}
    fields = parse_fields(["generationConfig.topK=3", "tier=flex"])
    (outcome,) = ask(host, provider, picture(), request_fields=fields, seed=7, **settings)
    assert (outcome["response"], outcome["error"], outcome["cost"]) == (host.text, None, 0.005)
    tokens = [outcome[f"{kind}_tokens"] for kind in ("input", "output", "reasoning")]
    assert tokens == [1000, 30, 20]
    (request,) = host.requests
    body = request.json()
    encode = base64.urlsafe_b64encode if provider == "gemini" else base64.b64encode
    assert request.body.index(encode(picture()[1])) < request.body.index(b"Hands?")
    assert (body["tier"], body["generationConfig"]["topK"]) == ("flex", 3)
    sampling = body["generationConfig"] if provider == "gemini" else body
    limit = {"gemini": "maxOutputTokens", "openai-responses": "max_output_tokens"}
    assert (sampling["temperature"], sampling[limit.get(provider, "max_tokens")]) == (0.5, 77)
    assert sampling.get("seed") == outcome["request_seed"]
    assert ("seed" in sampling) == (provider in ("openai", "gemini"))
    assert body.get("store") is (None if provider == "anthropic" else False)


def test_repeats_that_sample_get_their_own_seeds_and_the_same_ones_next_time(host):
    for temperature in (1, 1, 0):
        ask(host, "openai", times=2, seed=7, temperature=temperature)
    seeds = [request.json()["seed"] for request in host.requests]
    assert seeds[0] != seeds[1] and seeds[:2] == seeds[2:4] and seeds[4:] == [7, 7]


@pytest.mark.parametrize(
    ("provider", "cut_off", "blocked"),
    [
        ("openai", "length", "content_filter: PROHIBITED_CONTENT"),
        ("openai-responses", "max_output_tokens", "content_filter"),
        ("anthropic", "max_tokens", "refusal"),
        ("anthropic", "model_context_window_exceeded", "a_new_word"),
        ("gemini", "MAX_TOKENS", "A_NEW_WORD"),
    ],
)
def test_blocked_cut_off_and_empty_replies_are_told_apart(host, provider, cut_off, blocked):
    for host.finish, host.text, ended in [
        (blocked, "<answer>yes</answer>", "blocked"),
        (cut_off, "Let me see", "cut_off"),
        (None, " \n", "empty"),
    ]:
        (outcome,) = ask(host, provider)
        assert outcome["ended"] == ended and host.finish in (None, outcome["finish"])


def routed(message, native="stop"):
    choice = {"message": message, "finish_reason": "stop", "native_finish_reason": native}
    return {"choices": [choice], "provider": "Acme", "usage": {"prompt_tokens": 9, "cost": 0.25}}


@pytest.mark.parametrize(
    ("provider", "body", "word"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, "OTHER"),
        ("openai", routed({"content": "no"}, "SAFETY"), "SAFETY"),
        ("openai", routed({"content": None, "refusal": "No."}), "refusal"),
        *((provider, b"<html>", "not in the form") for provider in PROVIDERS),
    ],
)
def test_other_failures_inside_a_200(host, provider, body, word):
    host.fail("POST", "", Reply(body))
    assert word in ask(host, provider)[0]["error"]


def test_the_servers_own_cost_counts(host):
    host.fail("POST", "", Reply(routed({"content": "no"})))
    (outcome,) = ask(host, "openai", input_price=1, output_price=1)
    assert (outcome["cost"], outcome["served_by"]) == (0.25, "Acme")


@every_provider
def test_passing_faults_are_retried_after_the_wait_in_the_body(host, provider):
    host.fail("POST", "", Reply({"error": {"message": "upstream failed"}}))
    host.fail("POST", "", lambda answer: None)
    host.fail("POST", "", Reply(b"Overloaded", 529))
    times = []
    slow_down = Reply({"error": {"details": [{"retryDelay": "0.2s"}]}}, 429)
    host.fail("POST", "", lambda answer: times.append(time.monotonic()) or slow_down)
    host.fail("POST", "", lambda answer: times.append(time.monotonic()) or answer())
    assert ask(host, provider)[0]["error"] is None
    assert times[1] - times[0] >= 0.2


@pytest.mark.parametrize(
    ("body", "seconds"),
    [("Please try again in 1m30.5s.", 90.5), ("try again in 250ms", 0.25), ("Retry later", None)],
)
def test_stated_waits(body, seconds):
    assert ErrorReply(429, body).stated_wait == seconds


@pytest.mark.parametrize(
    ("provider", "status", "error"),
    [
        ("openai", 402, {"message": "Insufficient credits"}),
        ("openai", 200, {"code": 402}),
        ("openai", 429, {"message": "Please try again in 2h"}),
        ("openai-responses", 429, {"code": "insufficient_quota"}),
        ("anthropic", 400, {"message": "Your credit balance is too low"}),
        ("gemini", 429, {"details": [{"quotaId": "RequestsPerDay"}, {"retryDelay": "1s"}]}),
    ],
)
def test_a_spent_quota_stops_the_run_at_once(host, provider, status, error):
    host.fail("POST", "", Reply({"error": error}, status))
    (outcome,) = ask(host, provider, times=5)
    assert "quota is spent" in outcome["error"] and len(host.requests) == 1


@every_provider
def test_a_timeout(host, provider):
    host.fail("POST", "", lambda answer: time.sleep(0.3) or None)
    assert "raise --timeout" in ask(host, provider, timeout=0.05)[0]["error"]


@every_provider
def test_only_the_named_key_is_sent_and_it_is_never_saved(host, provider, monkeypatch):
    for name in [*(vendor.key_var for vendor in VENDORS), "GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN"]:
        monkeypatch.setenv(name, f"secret-{name}\n")
    key = f"secret-{PROVIDERS[provider].vendor.key_var}"
    host.fail("POST", "", Reply({"error": {"message": f"Wrong key {key}"}}, 401))
    (outcome,) = ask(host, provider, times=3, api_key_var=key.removeprefix("secret-"))
    assert "Wrong key [key]" in outcome["error"]
    headers = str(host.requests[0].headers)
    assert key in headers and headers.count("secret-") == 1
    with Providers() as other:
        moved = {"Location": other.url + host.requests[0].path}
        host.fail("POST", "", Reply({}, 307, moved))
        ask(host, provider)
        assert "secret-" not in str([request.headers for request in other.requests])


def test_a_vendors_host_gets_only_that_vendors_key():
    """These are settings only. No client is made."""
    assert Server("m", provider="gemini").api_key_var == "GEMINI_API_KEY"
    url = Server("m", provider="anthropic").base_url
    with pytest.raises(SettingsError, match="Set ANTHROPIC_API_KEY"):
        Server("m", url).check()
    with pytest.raises(SettingsError, match="OPENAI_API_KEY is for another provider"):
        Server("m", url, "OPENAI_API_KEY").check()


def test_gemini_gets_video_at_a_stated_rate_or_in_16_frames(host, tmp_path):
    video = "video/mp4", write_video(tmp_path / "a.mp4", frames=40, rate=10).read_bytes()
    for fps in (None, 2):
        ask(host, "gemini", video, fps=fps)
        part = host.requests[-1].json()["contents"][0]["parts"][0]
        assert base64.urlsafe_b64decode(part["inlineData"]["data"]) == video[1]
        assert (part["videoMetadata"]["fps"], part["mediaProcessing"]) == (fps or 4, "STATIC")


def test_anthropic_shrinks_a_picture_only_aloud_and_never_under_pixels(host, capsys, monkeypatch):
    too_large = Reply({"error": {"message": "image dimensions exceed 1092x1092"}}, 400)
    host.fail("POST", "", too_large)
    (outcome,) = ask(host, "anthropic", picture())
    strict, shrunk = (request.json()["messages"][0]["content"][0] for request in host.requests)
    assert strict["transformations"] == {"oversized_image": "error"}
    assert "transformations" not in shrunk and not outcome["error"]
    assert "shrunk" in capsys.readouterr().err
    host.fail("POST", "", too_large)
    monkeypatch.setattr(Asked, "counts_pixels", True)
    assert "--coordinates xy1000" in ask(host, "anthropic", picture())[0]["error"]


def test_vllm_gets_the_rate_and_a_low_token_count_is_noticed(host, capsys):
    fields = parse_fields(["mm_processor_kwargs.do_sample_frames=true"])
    ask(host, "openai", VIDEO, fps=2, request_fields=fields)
    assert host.requests[0].json()["mm_processor_kwargs"] == {"fps": 2, "do_sample_frames": True}
    assert host.requests[0].json()["media_io_kwargs"] == {"video": {"fps": 2, "num_frames": -1}}
    assert VIDEO_ADVICE not in capsys.readouterr().err
    host.input_tokens = 30
    ask(host, "openai", VIDEO, times=2)
    assert capsys.readouterr().err.count(VIDEO_ADVICE) == 1


def test_llama_cpp_gets_its_own_form_and_a_server_with_no_video_stops_the_run(host):
    refusal = Reply({"error": {"message": "unsupported content[].type"}}, 400)
    host.fail("POST", "", refusal)
    assert [outcome["error"] for outcome in ask(host, "openai", VIDEO, times=2)] == [None, None]
    form = {"type": "input_video", "input_video": {"data": base64.b64encode(VIDEO[1]).decode()}}
    assert [one.json()["messages"][0]["content"][0] for one in host.requests[1:]] == [form] * 2
    host.fail("POST", "", refusal, times=3)
    for fps in (None, 2):
        (outcome,) = ask(host, "openai", VIDEO, times=5, fps=fps)
        assert "--modality frames" in outcome["error"]


@pytest.mark.parametrize(
    ("provider", "fitting", "more", "fix"),
    [
        ("anthropic", [], VIDEO, "--modality frames"),
        ("openai-responses", [], VIDEO, "--modality frames"),
        ("anthropic", [picture()] * 100, picture(), "at most 100 in all with --frames"),
        ("anthropic", [picture(2001)] * 20, picture(), "at most 20 in all with --frames"),
        ("anthropic", [picture(8000)], picture(8001), "--modality tiles"),
        ("anthropic", [], ("image/png", picture()[1] + bytes(24_000_000)), "32 MB.*--modality"),
        ("gemini", [VIDEO] * 10, VIDEO, "--modality filmstrip"),
    ],
)
def test_media_past_a_limit_is_never_sent(host, provider, fitting, more, fix):
    check_media(Server("m", host.url, provider=provider), [Asked(fitting)])
    with pytest.raises(SettingsError, match=fix):
        ask(host, provider, *fitting, more)
    assert not host.requests


def test_a_missing_extra_is_named(host, monkeypatch):
    monkeypatch.delitem(sys.modules, "clipset.evaluate.models.anthropic", raising=False)
    monkeypatch.delattr("clipset.evaluate.models.anthropic", raising=False)
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(SettingsError, match=r"pip install '.\[anthropic\]'"):
        ask(host, "anthropic")


@pytest.mark.parametrize(
    "setting",
    [
        "effort",
        "a..b=1",
        "a={b:1}",
        "stream=true",
        "generation_config.maxOutputTokens=5",
        "api_key=x",
    ],
)
def test_bad_settings_are_refused(host, setting):
    with pytest.raises(SettingsError, match="--set"):
        Server("m", host.url, request_fields=parse_fields([setting])).check()


def test_gemini_takes_fields_in_either_case_and_names_a_bad_model(host):
    ask(host, "gemini", request_fields=parse_fields(["generation_config.top_k=3"]))
    assert list(host.requests[0].json()["generationConfig"].values()) == [3]
    tally, server = Tally(), Server("a/../b?", host.url, provider="gemini")
    ask_all(iter([(Asked(), 0)]), server, lambda _, outcome: outcome["error"], tally)
    assert "SDK refuses" in tally.last_error and tally.stopped
