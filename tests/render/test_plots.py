import io
import itertools
import sys
from datetime import UTC, datetime

import matplotlib
import numpy as np
import pytest
from findings import finding, result
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from support import SAMPLES, at

import analyzer
from analyzer.engine.result import Coverage
from analyzer.render.plots import inline_svg, palette, plot_finding, plot_timeline
from analyzer.schema.detection import Evidence
from analyzer.schema.findings import TIMELINE
from analyzer.schema.picture import Chain, Curves, Lanes, Link, Point, Span


def names(count):
    return [f"ip-10-0-{n // 200}-{n % 200}.eu-west-1.compute.internal" for n in range(count)]


def outages(count):
    spans = (
        Span(name, at(n), at(n + 902), "stalled", "fault") for n, name in enumerate(names(count))
    )
    return Lanes(tuple(spans), (Point("timeouts", at(5), 3),), ruler=(925, "TCP gives up"))


def revisions(count):
    steps = itertools.product(enumerate(names(count)), range(1, 7))
    points = (Point(name, at(k * (900 if n else 5)), k) for (n, name), k in steps)
    return Curves(tuple(points), "revision", highlight=(at(5), at(30)))


def cycle(count):
    links = (
        Link(f"goroutine {n}", "pkg.(*Store).Get > " * 9, "held by", True) for n in range(count)
    )
    return Chain(tuple(links), loops_to=0)


def lettering(figure):
    """The box of every piece of text that is drawn."""
    canvas, boxes = FigureCanvasAgg(figure), []
    canvas.draw()
    texts = [text for axes in figure.axes for text in axes.texts]
    for axes in figure.axes:
        texts += axes.get_legend().texts if axes.get_legend() else []
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
            texts += [axis.label, *(tick.label1 for tick in ticks if low <= tick.get_loc() <= high)]
    for text in texts:
        if text.get_visible() and text.get_text():
            boxes.append((text.get_text(), text.get_window_extent(canvas.get_renderer())))
    return boxes


def words(figure):
    return [text for text, _ in lettering(figure)]


def assert_legible(figure):
    boxes = lettering(figure)
    assert [t for t, box in boxes if not all(figure.bbox.contains(*p) for p in box.corners())] == []
    pairs = itertools.combinations(boxes, 2)
    assert [(a, b) for (a, one), (b, two) in pairs if one.padded(-1).overlaps(two)] == []
    assert figure.get_figheight() < 14


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("picture", [outages, revisions, cycle])
def test_no_text_is_cut_off_or_overprinted(picture, count):
    assert_legible(plot_finding(finding(title="A long title " * 20, picture=picture(count))))


@pytest.mark.parametrize("count", [3, 300])
def test_the_timeline_is_legible(count):
    rows = (
        {"time": at(n), "end": at(n + 600), "source": source, "node": name, "warning": True}
        for n, name in enumerate(names(count))
        for source in ("outage", "event", "drain")
    )
    assert_legible(plot_timeline(result(finding()), TIMELINE.frame(rows)))


def test_a_crowd_is_counted_and_a_few_are_named_and_measured():
    assert "stalled (300)" in words(plot_finding(finding(picture=outages(300))))
    few = words(plot_finding(finding(picture=outages(3))))
    assert {names(3)[2], "15m02s", "TCP gives up", "2024-03-05, UTC"} <= set(few)


def test_the_highlighted_series_is_named_among_hundreds_and_enlarged():
    shown = words(plot_finding(finding(picture=revisions(300))))
    assert {names(1)[0], "297 others", "25 s", "the shaded period, enlarged"} <= set(shown)


def test_ages_are_not_shown_as_times():
    shown = words(plot_finding(finding(picture=Lanes((Span("a", -52.0, 0.0, "no phase"),)))))
    assert "\N{MINUS SIGN}40 s" in shown
    assert not any("UTC" in each for each in shown)


def test_a_lane_is_hatched_where_its_own_sources_have_no_data():
    coverage = Coverage("kubelet", "a", at(0), at(400)), Coverage("kubelet", "b", at(0), at(1000))
    rows = ({"time": at(9), "source": "restart", "node": node, "warning": False} for node in "ab")
    figure = plot_timeline(result(coverage=coverage), TIMELINE.frame(rows))
    (axes,) = (each for each in figure.axes if each.axison)
    (hatched,) = (p.get_path() for p in axes.patches if isinstance(p, PathPatch) and p.get_hatch())
    lanes = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}

    def is_hatched(lane, seconds):
        return hatched.contains_point((at(seconds).timestamp(), lanes[lane]))

    assert is_hatched("a", 700)
    assert not is_hatched("a", 200)
    assert not is_hatched("b", 700)


def test_a_case_with_no_times_says_so():
    figure = plot_timeline(result(coverage=()), TIMELINE.frame())
    assert any("no times" in each for each in words(figure))


@pytest.mark.parametrize("picture", [None, Lanes(()), Chain(()), Curves((), "x")])
def test_with_no_picture_the_evidence_is_drawn(picture):
    assert {"Lost", "worker-1", "15m00s"} <= set(words(plot_finding(finding(picture=picture))))


def test_evidence_with_no_times_is_drawn_as_a_chain():
    untimed = finding(start=None, end=None, citations=(Evidence("Row", "no phase", "a", 1),))
    assert {"Row", "no phase"} <= set(words(plot_finding(untimed)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["$\\nope{$ <b>", "_节点\x1b[2J"])
def test_text_from_the_input_is_drawn_as_it_is(text):
    pictures = (
        Lanes((Span(text, at(0), at(9), text, "fault"),), (Point(text, at(1), 1),), (9, text)),
        Curves((Point(text, at(0), 0.5),), text, limit=(1, text)),
        Chain((Link(text, text), Link(text, text, text))),
    )
    for picture in pictures:
        svg = inline_svg(plot_finding(finding(title=text, picture=picture)), "p")
        assert text.replace("<b>", "&lt;b&gt;").replace("\x1b", "\\x1b") in svg


def test_gos_zero_time_does_not_break_the_axis():
    spans = (Span("a", datetime(1, 1, 1, tzinfo=UTC), at(0), "x"),)
    assert "a" in words(plot_finding(finding(picture=Lanes(spans))))


def test_bytes_do_not_depend_on_the_users_settings_which_stay_as_they_were():
    def drawn():
        figure = plot_finding(finding(picture=outages(3)))
        return inline_svg(figure, "p"), figure._repr_png_()[0]

    plain = drawn()
    with matplotlib.rc_context({"font.size": 30, "timezone": "Asia/Tokyo", "text.usetex": True}):
        assert drawn() == plain
        assert matplotlib.rcParams["font.size"] == 30
    assert plain[1].startswith(b"\x89PNG")
    assert "matplotlib.pyplot" not in sys.modules


@pytest.mark.parametrize(
    "vision",
    [  # Linear approximations of the loss of each kind of cone.
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_tones_and_series_stay_apart_for_colour_blind_readers(vision):
    def seen(colour):
        return np.clip(np.dot(vision, np.power(to_rgb(colour), 2.2)), 0, 1) ** (1 / 2.2)

    for colours in ([shades[0] for shades in palette.FILLS.values()], palette.SERIES):
        for one, other in itertools.combinations(colours, 2):
            assert np.linalg.norm(seen(one) - seen(other)) > 0.2, (one, other)


@pytest.mark.parametrize(
    "sample",
    ["etcd-member-hang", "http-stall", "revision-storm", "serialized-drain", "throttled-lock"],
)
def test_each_core_sample_has_a_legible_picture_of_its_own(sample):
    case = analyzer.load(SAMPLES / sample, rules=[sample])
    assert case.findings[0].picture
    for figure in (case.findings[0].plot(), case.plot()):
        assert_legible(figure)
        figure.savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize("ongoing", [True, None])
def test_a_finding_that_goes_on_is_drawn_to_the_last_known_time(ongoing):
    found = finding(start=at(0), end=None, ongoing=ongoing)
    case = result(found, coverage=(Coverage("events", None, at(-300), at(902)),))
    assert ("15m02s" in words(plot_timeline(case, TIMELINE.frame()))) == bool(ongoing)


def test_a_timeline_of_nothing_but_conditions_is_drawn():
    entry = {"time": at(0), "source": "condition", "summary": "Updated=True", "warning": False}
    figure = plot_timeline(result(coverage=()), TIMELINE.frame([entry]))
    assert "2024-03-05, UTC" in [axes.get_xlabel() for axes in figure.axes]
