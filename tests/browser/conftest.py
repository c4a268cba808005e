import pytest
from jupyterlab_driver import chromium, server


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return tmp_path_factory.mktemp("lab") / "course"


@pytest.fixture(scope="session")
def lab(browser, course):
    """`cachebill lab` on a fresh copy of the course, with no setting changed."""
    with server(course.parent) as (address, token):
        yield browser, address, token
