"""Wall time of every command, its Python twin, the flows and the page, on simulated scenes."""

import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import simulated
from common import IMGRET, WORK, fresh, run, run_parts, serving, show

import imgret

SIZES = (12, 500, 5000)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def one_size(count: int) -> dict[str, str]:
    scenes, folder = simulated.small_scenes(count), fresh("stopwatch")
    labels, patch = scenes / "labels.csv", next(scenes.glob("0_*"))
    times = {"first ingest": f"{run(*IMGRET, 'ingest', scenes, '--archive', folder).wall:.2f}"}
    archive = imgret.Archive.open(folder)
    hit, other = archive.query(patch, k=2, group="scene")
    place = (hit.lon, hit.lat)
    archive.add_places("Vent", at=place)
    twins = {
        "ingest, nothing new": (["ingest", scenes], lambda: imgret.ingest(scenes, folder)),
        "attributes": (["attributes", labels], lambda: archive.add_attributes(labels)),
        "query by tile": (["query", "--like", hit.tile], lambda: archive.query(hit)),
        "query by patch": (["query", "--like", patch], lambda: archive.query(patch)),
        "filtered events": (
            ["query", "--like", hit.tile, "--group", "event", "--where", "site != 3"],
            lambda: archive.query(hit, group="event", where="site != 3"),
        ),
        "contact sheet": (
            ["query", "--like", hit.tile, "-o", WORK / "sheet.png"],
            lambda: imgret.export(archive.query(hit), WORK / "sheet.png"),
        ),
        "list": (["list"], archive.list),
        "list --by": (["list", "--by", "site,year"], lambda: archive.roll_up("site,year")),
        "history": (["history", "--place", f"{hit.lon},{hit.lat}"], lambda: archive.history(place)),
        "episodes": (
            ["history", "--place", f"{hit.lon},{hit.lat}", "--episodes", "--before", "2010-03"],
            lambda: archive.episodes(place, before="2010-03"),
        ),
        "bulletin": (
            ["bulletin", "-o", WORK / "bulletin.html"],
            lambda: archive.bulletin(WORK / "bulletin.html"),
        ),
        "status": (["status"], archive.status),
        "evaluate": (
            ["evaluate", "--annotations", labels, "--label", "hot"],
            lambda: imgret.evaluate(archive, labels, label="hot"),
        ),
        "evaluate --report": (
            [
                "evaluate",
                "--annotations",
                labels,
                "--label",
                "hot",
                "--report",
                WORK / "report.html",
            ],
            lambda: imgret.write_report(
                imgret.evaluate(archive, labels, label="hot"), WORK / "report.html"
            ),
        ),
        "watch add": (
            ["watch", "add", "a", "--like", hit.tile],
            lambda: archive.add_watch("b", hit),
        ),
        "info": (["info"], archive.info),
        "check": (["check"], archive.check),
        "remove": (
            ["remove", next(scenes.glob("1_*"))],
            lambda: archive.remove(next(scenes.glob("2_*"))),
        ),
    }
    for name, (arguments, call) in twins.items():
        times[name] = (
            f"{run(*IMGRET, *arguments, '--archive', folder).wall:.2f} / {seconds(call):.3f}"
        )
    (WORK / "c.toml").write_text(
        f'archive = "{folder}"\n[ingest]\nsources = "{scenes}"\n'
        f'[query]\nlike = "{patch}"\n[evaluate]\nannotations = '
        f'"{labels}"\nlabel = "hot"'
    )
    times["run: two new scenes, query, evaluate"] = (
        f"{run(*IMGRET, 'run', WORK / 'c.toml').wall:.1f}"
    )
    key, who = hit.tile[:16], {"assessor": "a", "label": "hot"}
    actions = {
        "list scenes": ("scenes", None),
        "scene picture": (f"scenes/{key}/0/0/0.png", None),
        "click": ("search", {"like": [{"scene": key, "point": [30, 30]}], "group": "event"}),
        "box": ("search", {"like": [{"scene": key, "box": [10, 10, 70, 70]}], "group": "event"}),
        "thumbnail": (f"tiles/{other.tile}.png", None),
        "judge": ("judge", who | {"tile": other.tile, "relevant": True}),
        "search again": (
            "search",
            {"like": [{"tile": hit.tile}], "unlike": [{"tile": other.tile}], "group": "event"},
        ),
        "export": ("export/geojson", {"like": [{"tile": hit.tile}]}),
    }
    with serving(folder) as ask:
        return times | {
            f"page: {name}": f"{seconds(lambda action=action: ask(*action)):.3f}"
            for name, action in actions.items()
        }


def interfaces() -> None:
    columns = [one_size(count) for count in SIZES]
    show(
        ["Seconds: command / Python", *(f"{count:,} scenes" for count in SIZES)],
        ([name, *(c[name] for c in columns)] for name in columns[0]),
    )
    show(["imgret demo"], [[f"{run(*IMGRET, 'demo', '--out', fresh('demo')).wall:.0f} s"]])


def remote() -> None:
    """The same files from disk, and over HTTP with 20 ms for each request."""
    scenes, requests = simulated.small_scenes(SIZES[1]), defaultdict(int)

    class Ranges(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(0.02)
            requests[self.path] += 1
            content = (scenes / Path(self.path).name).read_bytes()
            first, last = map(
                int, re.findall(r"\d+", self.headers.get("Range", f"0-{len(content) - 1}"))
            )
            body = content[first : last + 1]
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header(
                "Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(content)}"
            )
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    files = sorted(scenes.glob("*.tif"))[:100]
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{file.name}" for file in files]
        zipped = shutil.make_archive(str(WORK / "zipped"), "zip", scenes)
        inputs = {"100 files": files, "the same over HTTP": urls, "a zip of 500": [zipped]}
        rows = [
            [name, f"{run(*IMGRET, 'ingest', *sources, '--archive', fresh('stopwatch')).wall:.1f}"]
            for name, sources in inputs.items()
        ]
        server.shutdown()
    show(
        ["Ingest of", "Seconds"],
        [*rows, ["requests for each file", sum(requests.values()) / len(files)]],
    )


if __name__ == "__main__":
    run_parts(__doc__, interfaces, remote)
