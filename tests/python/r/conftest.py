import pytest

from residlens.r import session


@pytest.fixture(scope="session")
def r():
    """Run R code in the global environment: `r("a + b", a=1, b=2)`."""
    return session.function(
        "function(code, ...) { list2env(list(...), globalenv()); eval(parse(text = code), globalenv()) }"
    )
