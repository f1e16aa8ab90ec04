import base64
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
from results import outputs, person, region

from saliency_ros.media.writers import roster

PICTURE = np.zeros((480, 640, 3), np.uint8)
PICTURE[:200, :200] = 255


def brightness(row):
    return cv2.imdecode(np.frombuffer(base64.b64decode(row[3]), np.uint8), 0).mean().round()


def test_people_get_a_row_at_once_things_after_a_second_and_a_face_is_the_better_picture():
    cast, rows = roster.Roster(), []
    for tenth in range(20):
        someone = person(1, (300, 250, 99, 150), (50, 50, 40, 40) if tenth >= 15 else None)
        things = region(2, (20, 20, 50, 50), "cup"), region(100 + tenth // 5, (9, 9, 9, 9))
        _, new = cast.see(outputs(PICTURE, people=(someone,), regions=things), tenth / 8)
        rows += [(tenth, *row[1:3], brightness(row)) for row in new]
    assert rows == [(0, 1, "person", 0), (8, 2, "cup", 255), (15, 1, "person", 255)]
    before, after = (
        cast.see(outputs(PICTURE, since_ns=since_ns, people=(someone,)), 3)[0]
        for since_ns in (0, 5)
    )
    assert before != after


def test_a_target_out_of_view_keeps_its_number_but_is_not_there():
    cast, target = roster.Roster(), region(1, (600, 200, 40, 40))
    (number,), _ = cast.see(outputs(PICTURE, gaze=target), 0)
    behind = outputs(PICTURE, gaze=replace(target, direction=(0.6, 0, -0.8)))
    for second in range(1, 200, 20):
        assert (cast.see(behind, second), cast.number(behind, 1, second)) == (([], []), number)


def test_an_endless_crowd_takes_bounded_memory_and_thumbnails(monkeypatch):
    monkeypatch.setitem(roster.THUMBNAILS, "person", 10)
    cast, pictures, held = roster.Roster(), 0, []
    tracemalloc.start()
    for second in range(600):
        people = (person(second, (0, 0, 50, 99)),)
        (row,) = cast.see(outputs(PICTURE, people=people), second)[1]
        pictures += bool(row[3])
        if second in (199, 599):
            own = tracemalloc.take_snapshot().filter_traces(
                [tracemalloc.Filter(True, "*/roster.py")]
            )
            held.append(sum(each.size for each in own.traces))
    tracemalloc.stop()
    assert pictures == 10 and held[1] < 1.5 * held[0]
