import json
from pathlib import Path

from bags import at, camera, raw, write_bag
from results import outputs, person, region
from scenes import portrait

from saliency_ros.media.frames import Frame
from saliency_ros.media.writers.report import Report
from saliency_ros.media.writers.writer import Processed, WriterOptions

MARKUP = "<img src=x onerror=alert(1)>"
PIXEL = """([id, share]) => {
  const canvas = document.getElementById(id), pen = canvas.getContext("2d");
  return [...pen.getImageData(share * canvas.width, canvas.height - 1, 1, 1).data];
}"""


def test_the_report_plays_and_draws_by_itself_and_names_stay_text(saliency, page):
    face = portrait()[0]
    images = [raw(face * (index < 4), at(15 * index)) for index in range(8)]
    images[-1].encoding = f"</script>{MARKUP}"
    topic = f"/</script><!--{MARKUP}"
    bag = write_bag(Path(f"é {MARKUP}.bag"), camera(images, topic), "ros1")
    settings = ["--set", "device=cpu", "--set", "faces.cascade.interval=1", "--stills"]
    assert saliency("run", bag, "-o", "r.html", "-o", "r.jsonl", *settings)[0] == 0

    trouble, requests = [], []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happened: trouble.append(happened))
    page.on("console", lambda message: message.type == "error" and trouble.append(message))
    page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
    Path("alone").mkdir()
    page.goto(Path("r.html").rename("alone/r.html").absolute().as_uri())
    assert (page.title(), page.locator("img:not(#roster *)").count()) == (bag.name, 0)
    assert topic in page.inner_text("#summary")
    assert f"unknown encoding '</script>{MARKUP}'" in page.inner_text("#notes")
    assert "faces.cascade.interval\t1" in page.inner_text("#config")

    first = json.loads(Path("r.jsonl").read_text().splitlines()[0])
    assert f"face, id {first['gaze']['id']}" in page.inner_text("#now")
    for lane in ("attention", "faces"):
        assert page.evaluate(PIXEL, [lane, 0.1]) == [0x2C, 0x9C, 0x4B, 255]
    assert page.evaluate(PIXEL, ["faces", 0.9]) == [0, 0, 0, 0]
    width = page.locator("#faces").bounding_box()["width"]
    page.click("#faces", position={"x": width * 5.5 / 7, "y": 5})
    page.get_by_text("5, at 2.50 s").wait_for()
    assert page.eval_on_selector("video", "v => [v.videoWidth, v.error]") == [640, None]
    assert (trouble, set(requests) - {"blob"}) == ([], {"file"})

    # As a crash leaves it: ending within the fifth frame.
    whole = Path("alone/r.html").read_text()
    Path("cut.html").write_text(
        'class="frame"'.join(whole.split('class="frame"')[:5])
        + """class="frame" type="application/json">[2,4"""
    )
    page.goto(Path("cut.html").absolute().as_uri())
    assert "4 frames" in page.inner_text("#summary")
    assert "stopped before the end" in page.inner_text("#notes")
    page.click("#faces", position={"x": width * 3.5 / 4, "y": 5})
    page.get_by_text("3, at 1.50 s").wait_for()
    assert (trouble, page.eval_on_selector("video", "v => v.error")) == ([], None)


def test_each_person_and_lasting_thing_has_a_row_that_moves_the_video(page, tmp_path):
    meta = {"input": "x", "notes": [], "config": {}, "models": {}, "timings": {}}
    report = Report(tmp_path / "r.html", WriterOptions(rate=4, describe=lambda: meta))
    picture = portrait()[0][::4, ::4].copy()
    cup, crowd = region(7, (9, 9, 30, 30), MARKUP), range(100, 600)
    for index in range(16):
        people = [person(3, (60, 20, 30, 40))] * (index in (4, 5, 6, 7, 10, 11))
        things = [cup, region(20 + index, (90, 9, 9, 9))]
        things += [region(each, (0, 0, 1, 1)) for each in crowd if index > 10]
        gaze = region(3, (60, 20, 30, 40), "face") if index in (5, 6) else cup
        done = outputs(picture, None, index * 250_000_000, people=people, regions=things, gaze=gaze)
        report.write(Processed(Frame(index, 0, picture), done, 0.01, {}))
    report.close()

    trouble = []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda happened: trouble.append(happened))
    page.goto((tmp_path / "r.html").as_uri())
    rows = page.locator("#roster tr:has(td)")
    assert [rows.nth(at).locator("td").all_inner_texts()[1:6] for at in (0, 1)] == [
        ["person 3", "1.00 s", "3.00 s", "1.50 s", "0.50 s"],
        [f"{MARKUP} 7", "0.00 s", "4.00 s", "4.00 s", "3.50 s"],
    ]
    assert (rows.count(), page.inner_text("#unlisted")[:6]) == (500, "2 more")
    assert rows.first.locator("img").evaluate("i => i.decode().then(() => i.naturalHeight)") == 96
    rows.first.locator("img").click()
    page.get_by_text("4, at 1.00 s").wait_for()
    lane = rows.first.locator("canvas")
    lane.click(position={"x": lane.bounding_box()["width"] * 10.5 / 16, "y": 5})
    page.get_by_text("10, at 2.50 s").wait_for()
    assert trouble == []
