import asyncio
import functools
import os
import shutil
import sysconfig
import tempfile

import huggingface_hub
import pytest
import typer.main
from hypothesis import settings

from clipset.base import hub_api, network, workers
from clipset.project import weights
from tests.standins import seaweed
from tests.standins.chat import Chat
from tests.standins.figshare import Figshare
from tests.standins.hub import Hub
from tests.standins.server import Storage
from tests.studio import NAME, Studio, clipset

# The Hub's libraries read these on import. Port 9 on loopback refuses at once.
for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "CLIPSET_ID_KEY", "OPENAI_API_KEY"):
    os.environ.pop(name, None)
os.environ.update(
    HF_HOME=tempfile.mkdtemp(prefix="clipset-tests-"),
    HF_ENDPOINT="http://127.0.0.1:9",
    FIGSHARE_ENDPOINT="http://127.0.0.1:9/v2",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    DVC_NO_ANALYTICS="1",
    XDG_CACHE_HOME=os.path.join(tempfile.gettempdir(), "clipset-tests-cache"),
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    SVT_LOG="1",
    # Tests run side by side, and idle threads of the maths libraries spin.
    OPENBLAS_NUM_THREADS="1",
    OMP_NUM_THREADS="1",
    PATH=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
)

# Typer would read the signatures of all the commands again for each command that a test runs.
typer.main.get_command = functools.cache(typer.main.get_command)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "processes: run jobs in real worker processes")


def pytest_unconfigure(config):
    shutil.rmtree(os.environ["HF_HOME"], ignore_errors=True)


@pytest.fixture(autouse=True)
def quick(request, monkeypatch):
    """Starting workers and backing off would be most of the suite's time."""
    monkeypatch.setattr(network, "FIRST_WAIT_SECONDS", 0.001)
    unreachable = weights.PUBLISHED.model_copy(update={"url": "http://127.0.0.1:9/yunet.onnx"})
    monkeypatch.setattr(weights, "PUBLISHED", unreachable)
    if not request.node.get_closest_marker("processes"):

        def here(pool, jobs):
            yield from enumerate(map(workers._outcome, jobs))

        monkeypatch.setattr(workers.Pool, "_locally", here)


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIPSET_ID_KEY", "the key of the tests")
    return Studio(tmp_path / "project")


@pytest.fixture
def project(tmp_path):
    """A studio that `init` made, so it has git and DVC, and makes its own key."""
    clipset("init", "project", cwd=tmp_path)
    return Studio(tmp_path / "project")


@pytest.fixture
def storage():
    with Storage() as server:
        yield server


@pytest.fixture
def hub(storage, monkeypatch, tmp_path):
    with Hub(storage) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", server.url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HOME", str(tmp_path / "hf"))
        hub_api.api.cache_clear()
        yield server
    hub_api.api.cache_clear()


@pytest.fixture
def figshare(storage, monkeypatch):
    with Figshare(storage) as server:
        monkeypatch.setenv("FIGSHARE_ENDPOINT", f"{server.url}/v2")
        yield server


@pytest.fixture(scope="session")
def chromium():
    """One headless browser for all of a process's tests, and Playwright's event loop.

    Playwright leaves its loop marked as running, which makes `asyncio.run` fail. So the mark is
    set only while a test has a page.
    """
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        # No name resolves, so the browser cannot call home.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def page(chromium):
    """A page with cookies and storage of its own, on which any script error fails the test."""
    browser, loop = chromium
    asyncio._set_running_loop(loop)
    try:
        opened, errors = browser.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        for context in browser.contexts:
            context.close()
    finally:
        asyncio._set_running_loop(None)
    assert not errors


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed`")
    with seaweed.running(tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A client of a real S3 server. Everything else reaches it through the usual variables."""
    import s3fs

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweed.SECRET)
    s3fs.S3FileSystem.clear_instance_cache()
    return s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)


@pytest.fixture
def chat():
    with Chat() as server:
        yield server


@pytest.fixture
def owner(tmp_path):
    home = Studio(tmp_path / "drive").labelled(4)
    home.video("unlabelled.mp4")
    project = tmp_path / "owner" / NAME
    clipset(
        "init",
        project,
        "--videos",
        "videos",
        "--labels",
        "labels.csv",
        "--license",
        "CC0-1.0",
        cwd=home.root,
    )
    return project
