import pytest

from transcripts.capture.recording.network import build_proxy_exemption
from transcripts.capture.recording.upstreams import VERTEX_VARIABLE, Upstream, is_model_call, read_upstreams


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("/v1/projects/p/locations/us-central1/interactions", "us-central1-aiplatform.googleapis.com"),
        ("/v1beta1/projects/p/locations/eu/interactions", "aiplatform.eu.rep.googleapis.com"),
        ("/v1/projects/p/locations/global/interactions", "aiplatform.googleapis.com"),
        ("/v1/publishers/google/models/m:generateContent", "aiplatform.googleapis.com"),
        ("/v1/projects/p/locations/not.a.location/interactions", "aiplatform.googleapis.com"),
    ],
)
def test_vertex_host_follows_the_location(target, host):
    assert Upstream(VERTEX_VARIABLE).build_url(target).geturl() == f"https://{host}{target}"


def test_vertex_route_has_the_suffix_only_if_its_upstream_does():
    assert Upstream(VERTEX_VARIABLE).route.endswith(".googleapis.com")
    assert not Upstream(VERTEX_VARIABLE, "https://gateway.example").route.endswith(".googleapis.com")


def test_configured_path_and_query_are_kept():
    upstream = Upstream("OPENAI_BASE_URL", "https://gateway.example/team/v1/?version=2")
    assert upstream.build_url("/responses?a=1").geturl() == "https://gateway.example/team/v1/responses?version=2&a=1"


@pytest.mark.parametrize("value", ["localhost:8080", "ftp://host", "http://", "http://host:port"])
def test_invalid_base_url_names_its_variable(value):
    with pytest.raises(ValueError, match="OPENAI_BASE_URL"):
        read_upstreams({"OPENAI_BASE_URL": value})


@pytest.mark.parametrize("path", ["/v1/embeddings", "/v1/threads/t/messages", "/v1/messages/batches", "/m:countTokens"])
def test_other_endpoints_are_not_model_calls(path):
    assert not is_model_call("POST", path)


def test_loopback_is_exempt_only_if_a_proxy_is_set():
    assert build_proxy_exemption({"NO_PROXY": "a.example"}) == {}
    variables = build_proxy_exemption({"HTTP_PROXY": "http://proxy.example", "NO_PROXY": "a.example"})
    assert variables == dict.fromkeys(("no_proxy", "NO_PROXY"), "a.example,127.0.0.1")
