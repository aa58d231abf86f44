import pytest

from tests.team import create_account, store_conversation


@pytest.fixture
def ana(db):
    return create_account("ana")


@pytest.fixture
def ben(ana):
    return create_account("ben")


@pytest.fixture
def transcript(ana):
    return store_conversation("confidential words for carol@example.org", ana)
