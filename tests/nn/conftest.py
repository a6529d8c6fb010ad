import pytest

pytest.importorskip("torch")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def only_with_all(request):
    if not request.config.getoption("all"):
        pytest.skip("only with --all")
