import pytest

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("condition", ["100%", "rate<5%s", "%(reason)s"])
def test_an_invalid_condition_with_a_percent_sign_is_quoted_in_a_400(api, condition):
    response = api.get("/api/v1/transcripts/", {"where": condition})
    assert response.status_code == 400
    assert f"`{condition}`" in response.json()["detail"]
