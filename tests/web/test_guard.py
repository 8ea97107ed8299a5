from urllib.parse import urlsplit

import pytest

TOKEN = "a-token-for-the-tests"


def test_only_a_loopback_host_is_answered(client):
    def status(host):
        return client.get("/", headers={"Host": host}).status_code

    ours = ["localhost", "LOCALHOST:9", "127.0.0.1:8000", "[::1]", "[::1]:8000"]
    assert {status(host) for host in ours} == {200}
    foreign = ["other.test", "localhost.other.test", "127.0.0.1.other.test:8000", "[", ""]
    assert {status(host) for host in foreign} == {403}


def test_only_its_own_origin_may_post(client, photo):
    def status(origin):
        return client.post("/api/jobs", content=photo(), headers={"Origin": origin}).status_code

    assert {status(o) for o in ("http://other.test", "null", "http://127.0.0.1:1")} == {403}
    assert not any(client.server.jobs.folder.iterdir())
    assert status(client.server.address.rstrip("/")) == 202


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/options", "/api/jobs/none"])
def test_every_answer_has_the_policy(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert "access-control-allow-origin" not in headers


def test_beyond_loopback_a_token_is_made_up_and_required(serve, photo):
    client = serve(host="0.0.0.0")
    query = urlsplit(client.server.address).query
    for path in "/", "/openapi.json", "/api/options", "/?token=", "/?token=wröng":
        assert client.get(path).status_code == 401
    assert client.post("/api/jobs", content=photo()).status_code == 401

    welcome = client.get(f"/?{query}", follow_redirects=True)
    assert (welcome.status_code, welcome.url.query) == (200, b"")
    assert "HttpOnly" in welcome.history[0].headers["set-cookie"]
    assert client.get("/api/options").status_code == 200
    assert client.get("/api/options", headers={"Origin": "http://other.test"}).status_code == 403


def test_a_given_token_is_required_on_loopback_too(serve):
    client = serve(token=TOKEN)
    for token, status in (TOKEN, 200), (TOKEN[:-1], 401):
        headers = {"Authorization": f"Bearer {token}", "Host": "studio.test"}
        assert client.get("/api/options", headers=headers).status_code == status
