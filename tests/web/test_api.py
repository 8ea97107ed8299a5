import io
import shlex
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

from unveil.cli.app import main
from unveil.models import catalogue


def start(client, content, **query):
    response = client.post("/api/jobs", content=content, params=query)
    assert response.status_code == 202, response.text
    return response.json()


@pytest.mark.parametrize(
    ("name", "format", "query"),
    [
        ("photo.jpeg", "jpeg", {}),
        ("-it's $HOME.PNG", "png", {"scale": 2, "model": "fast", "format": "webp", "quality": 70}),
        ("no suffix", "tiff", {"task": "dehaze", "strength": 0.35}),
        ("été.jpg", "jpeg", {"task": ["derain", "upscale"], "long_side": 70, "strip": True}),
    ],
)
def test_download_is_what_the_shown_command_writes(
    client, photo, tmp_path, monkeypatch, name, format, query
):
    exif = Image.Exif()
    exif[0x010F] = "Camera maker"
    content = photo(format, exif=exif)
    job = start(client, content, name=name, **query)
    download = client.get(f"/api/jobs/{job['id']}/result")

    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(content)
    assert main(shlex.split(job["command"])[1:]) == 0
    (written,) = (path for path in tmp_path.iterdir() if path.name != name)
    assert download.content == written.read_bytes()
    assert written.name in unquote(download.headers["content-disposition"])


def test_one_request_gives_a_result_four_times_as_large(client, photo):
    response = client.post("/api/restore", content=photo())
    assert response.headers["content-type"] == "image/png"
    assert Image.open(io.BytesIO(response.content)).size == (160, 96)
    client.get("/api/options")  # comes after the first request's end
    assert not any(client.server.jobs.folder.iterdir())


def test_a_job_tells_its_progress_and_its_end(client, photo, gate):
    job = start(client, photo())
    gate.reached.wait()
    status = client.get(f"/api/jobs/{job['id']}").json()
    assert (status["state"], status["progress"]) == ("working", 0.5)
    gate.set()
    status = client.get(f"/api/jobs/{job['id']}?wait=60").json()
    assert (status["state"], status["after"]) == ("done", {"height": 96, "width": 160})
    assert status["bytes"] == len(client.get(f"/api/jobs/{job['id']}/result").content)


def test_cancelling_stops_the_work_and_deletes_the_files(client, photo, gate):
    running, waiting, last = (start(client, photo()) for _ in range(3))
    gate.reached.wait()
    for job in waiting, running:
        assert client.delete(f"/api/jobs/{job['id']}").status_code == 204
        assert client.get(f"/api/jobs/{job['id']}/result").status_code == 404
    assert gate.cancelled.wait(60)
    gate.set()
    assert client.get(f"/api/jobs/{last['id']}/result").status_code == 200
    assert [path.name for path in client.server.jobs.folder.iterdir()] == [last["id"]]


@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_broken_file_is_named_as_the_user_knows_it(client, photo, kept):
    content = photo("jpeg", size=(200, 200), quality=99)
    response = client.post(
        "/api/restore?name=mine.jpg", content=content[: int(len(content) * kept)]
    )
    assert response.status_code == 422
    assert "mine.jpg" in response.json()["detail"]
    assert client.server.jobs.folder.name not in response.text


def test_a_video_is_sent_to_the_command(client, shared):
    content = (shared / "video" / "sample_rotate_and_reflect.mp4").read_bytes()
    assert "is a video" in client.post("/api/jobs", content=content).json()["detail"]


@pytest.mark.parametrize(
    "query",
    ["task=sharpen", "scale=99", "scale=nan", "width=3", "format=../x", "output=x",
     "task=dehaze&model=photo", "model=photo&model=fast", "task=dehaze&task=dehaze"],
)  # fmt: skip
def test_wrong_settings_are_refused_in_one_line(client, photo, query):
    response = client.post(f"/api/jobs?{query}", content=photo())
    assert response.status_code == 422
    assert isinstance(response.json()["detail"], str)
    assert not any(client.server.jobs.folder.iterdir())


def test_only_the_server_s_owner_may_name_a_model_s_file(serve, photo, tmp_path):
    own = str(shutil.copy(catalogue.load("fast", scale=2).path, tmp_path / "own.safetensors"))
    query = {"model": own, "scale": 2}
    assert serve().post("/api/jobs", content=photo(), params=query).status_code == 422

    client = serve(models=[own], machine={"threads": 1})
    assert own in client.get("/api/options").json()["models"]["upscale"]
    job = start(client, photo(), **query)
    assert job["command"].endswith(f"--model {shlex.quote(own)} --scale 2 --threads 1")
    assert client.get(f"/api/jobs/{job['id']}/result").status_code == 200


def test_an_archive_has_each_result_under_a_plain_name_of_its_own(client, photo):
    names = ["a.png", "A.png", "a.png", "../up\r\n.png"]
    ids = [start(client, photo(seed=n), name=name)["id"] for n, name in enumerate(names)]
    archive = zipfile.ZipFile(io.BytesIO(client.get("/api/archive", params={"job": ids}).content))
    assert archive.namelist() == [
        "a_upscale.png",
        "A_upscale (2).png",
        "a_upscale (3).png",
        ".._up___upscale.png",
    ]
    results = [client.get(f"/api/jobs/{id}/result").content for id in ids]
    assert [archive.read(name) for name in archive.namelist()] == results


def test_the_api_describes_itself_without_pages_from_elsewhere(client):
    upload = client.get("/openapi.json").json()["paths"]["/api/jobs"]["post"]
    assert {"name", "task", "strength"} <= {parameter["name"] for parameter in upload["parameters"]}
    assert "application/octet-stream" in upload["requestBody"]["content"]
    assert {client.get(path).status_code for path in ("/docs", "/redoc")} == {404}
